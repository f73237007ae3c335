"""Loading, generating and binding the inputs of a run."""
