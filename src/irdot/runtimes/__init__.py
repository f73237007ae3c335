"""Running models, each runtime in a separate process, so that a crash is only an error.

runner.py has the protocols, and registry.py the runtimes. process_runner.py sends requests to
worker.py, which alone imports the module of a runtime and creates its `Session`.
"""
