"""OpenVINO IR: versions 1 to 11, execution graphs, and NNCF's graphs in the same XML syntax."""
