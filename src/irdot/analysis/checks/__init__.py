"""The rules of `irdot check`: structure, tensors, shapes and weights."""
