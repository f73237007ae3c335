"""Compiling a model with OpenVINO, and streaming its dumps: the IR that it saves after each pass.

    process        module       task
    irdot          stream.py    reads each dump, and then deletes it
      throttle     throttle.py  reports finished dumps; suspends the compiler at a full backlog
        OpenVINO   compiler.py  writes a dump, with weights, after each of about 400 passes

The throttle is a process and not a thread, because a thread would wait for the GIL while irdot
compares a dump, and the compiler writes 1 GB per second.
"""
