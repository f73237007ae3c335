"""Reading and writing networkx graphs, both generic and in Model Optimizer's convention."""
