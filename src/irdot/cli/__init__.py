"""The command line: argument parsing, output and exit status. One module per subcommand."""
