"""A cap on a child process's memory and CPU time: pass `preexec_fn=cap`."""

import resource

from support.program import BUILD

MEMORY, CPU_SECONDS = 64 << 20, 10
# A sanitizer reserves terabytes.
SANITIZED = "TRITIUM_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()


def cap(memory=MEMORY, seconds=CPU_SECONDS):
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
