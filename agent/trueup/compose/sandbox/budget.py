"""What one run of a program may use."""

from dataclasses import dataclass

MEBIBYTE = 2**20


@dataclass(frozen=True, kw_only=True)
class Budget:
    cpu_seconds: float = 5
    memory: int = 512 * MEBIBYTE
    output: int = 4 * MEBIBYTE
    """As much as Crossplane takes from a function."""
    wall_seconds: float = 120
    """A backstop. Passing it says that the machine is overloaded, and nothing about the program."""

    def time_overrun(self) -> str:
        return f"the program used more than its {self.cpu_seconds:g} s of CPU time; look for a runaway loop"

    def memory_overrun(self) -> str:
        return (
            f"the program needs more than its {self.memory / MEBIBYTE:g} MiB of memory, or nests without end"
        )

    def output_overrun(self) -> str:
        return f"the program's output is larger than the limit of {self.output / MEBIBYTE:g} MiB"
