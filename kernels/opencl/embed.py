#!/usr/bin/env python3
"""Writes the C file that embeds OpenCL sources: embed.py OUTPUT.c NAME.cl..."""

import sys
from pathlib import Path


def program(source: Path) -> str:
    data = ",".join(str(byte) for byte in source.read_bytes())
    return (
        f"static const unsigned char {source.stem}_source[] = {{{data},0}};\n"
        f"const struct program {source.stem}_program = "
        f'{{"{source.stem}", (const char *){source.stem}_source}};\n'
    )


if __name__ == "__main__":
    programs = "".join(program(Path(name)) for name in sys.argv[2:])
    Path(sys.argv[1]).write_text('#include "kernels/core/launch.h"\n' + programs)
