"""tidy.py BUILD [PART...]: runs clang-tidy on each source, or on those with PART in the path."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def sources_of(build: Path) -> dict[Path, dict[str, str]]:
    """Vector kernels are compiled once for each tier. They are checked as AVX2 or NEON."""
    entries = json.loads((build / "compile_commands.json").read_text())
    return {
        path: entry
        for entry in entries
        if build not in (path := (build / entry["file"]).resolve()).parents
        and "-DSIMD_generic" not in entry["command"]
        and "-DSIMD_avx512" not in entry["command"]
    }


def main() -> int:
    sources = sources_of(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        (Path(folder) / "compile_commands.json").write_text(json.dumps(list(sources.values())))

        def check(path: Path) -> bool:
            command = ["clang-tidy", "--quiet", "-p", folder, str(path)]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode:
                print(result.stdout or result.stderr, flush=True)
            return result.returncode == 0

        chosen = [
            path for path in sources if any(part in str(path) for part in sys.argv[2:] or [""])
        ]
        return 0 if all(list(pool.map(check, chosen))) else 1


sys.exit(main())
