"""What Linux says of this machine and this process."""

import platform
from pathlib import Path


def _field(path: str, name: str) -> str | None:
    for line in Path(path).read_text().splitlines():
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return None


def cpu_name() -> str:
    return _field("/proc/cpuinfo", "model name") or platform.machine()


def cpu_features() -> str:
    return _field("/proc/cpuinfo", "flags") or _field("/proc/cpuinfo", "Features") or ""


def saturates() -> bool:
    """Whether the peers' sums of u8 x s8 products can, unless the weights have 7 bits."""
    features = cpu_features()
    return "avx2" in features and "vnni" not in features


def memory_bytes(name: str) -> int:
    """Reads VmRSS or VmHWM. The peak from getrusage would include the parent process's."""
    value = _field("/proc/self/status", name)
    if value is None:
        raise OSError(f"/proc/self/status has no {name}")
    return int(value.removesuffix("kB")) * 1024
