"""PyTorch's graphs, live and in .pt2 archives. Only fx_*.py need torch.

fx_reader.py and export_json.py each produce the records of call_list.py, from which builder.py
builds a Graph, so that a program and its archive give the same graph.
"""
