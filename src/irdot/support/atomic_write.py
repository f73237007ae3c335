"""Atomic file writes that never overwrite an input."""

import os
import stat
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from irdot.errors import OutputError
from irdot.support.signal_handling import cleanup_on_termination

_MAX_SYMLINK_HOPS = 40  # the kernel's limit; symlinks can form a cycle
_LOCK_TIMEOUT_SECONDS = 30.0  # a lock is held only while files are renamed and deleted
_LOCK_POLL_SECONDS = 0.005

FileWriter = Callable[[Path], None]  # creates the file at the given temporary path


def check_not_input(path: Path, inputs: Iterable[Path], follow_symlinks: bool = True) -> None:
    """Raise OutputError if writing `path` would replace one of `inputs` or a symlink to one.

    With `follow_symlinks`, the target of a symlink at `path` is written, and otherwise the link.
    """
    entries = _resolve_link_chain(path) if follow_symlinks else _resolve_link_chain(path)[:1]
    for source in inputs:
        if any(
            _is_same_entry(entry, other)
            for entry in entries
            for other in _resolve_link_chain(source)
        ):
            raise OutputError(f"{path}: this is the input {source}; choose another output")


def check_output_path(path: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    """Raise OutputError if `path` is an input or a directory, or exists without `overwrite`."""
    check_not_input(path, inputs, follow_symlinks=False)
    if os.path.isdir(path):
        raise OutputError(f"{path}: is a directory; choose another output")
    if os.path.lexists(path) and not overwrite:
        raise OutputError(f"{path}: exists; choose another output, or use --force")


def _resolve_link_chain(path: Path) -> list[Path]:
    """Return `path` and each successive symlink target."""
    chain = [Path(os.path.realpath(path.parent), path.name)]
    while os.path.islink(chain[-1]) and len(chain) < _MAX_SYMLINK_HOPS:
        target = chain[-1].parent / os.readlink(chain[-1])
        chain.append(Path(os.path.realpath(target.parent), target.name))
    return chain


def _is_same_entry(a: Path, b: Path) -> bool:
    try:
        return a == b or os.path.samestat(a.lstat(), b.lstat())
    except OSError:
        return False


def write_file(path: Path, content: str | bytes) -> None:
    """Write `content` (text as UTF-8) atomically to `path`, or to its target if it is a link."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    with cleanup_on_termination(), _convert_os_error(path):
        if path.exists() and not path.is_file():  # never rename over a pipe or a device
            path.write_bytes(data)
            return
        with _reserve_temporary_path(target) as temporary_path:
            temporary_path.write_bytes(data)
            _copy_mode(target, temporary_path)
            temporary_path.replace(target)


def write_file_set(writers: Mapping[Path, FileWriter], check_targets: Callable[[], None]) -> None:
    """Write all files of `writers` or none, serialized against other threads and processes.

    Args:
        writers: By target path, all in one directory. The first is the file that refers to the
            others, and is never visible beside their previous contents. A link is replaced.
        check_targets: Raises if the existing files must not be replaced. Called under the lock.
    """
    main_path = next(iter(writers))
    with cleanup_on_termination(), ExitStack() as stack:
        temporary_paths = {}
        for target, write in writers.items():
            with _convert_os_error(target):
                temporary_paths[target] = stack.enter_context(_reserve_temporary_path(target))
                write(temporary_paths[target])
                _copy_mode(target, temporary_paths[target])
        with _convert_os_error(main_path):
            lock_directory = _acquire_lock(main_path)
            try:
                check_targets()
                _replace_files(temporary_paths, lock_directory)
            finally:
                with suppress(OSError):  # not empty if the rollback failed
                    lock_directory.rmdir()


def _acquire_lock(path: Path) -> Path:
    """Create and return the lock directory of all files with the stem of `path`.

    `mkdir` is atomic on every platform and on network file systems, which `flock` is not.
    """
    checksum = zlib.crc32(os.fsencode(path.stem.casefold()))
    lock_directory = path.with_name(f".irdot-{checksum:08x}.lock")
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(FileExistsError):
            lock_directory.mkdir()
            return lock_directory
        time.sleep(_LOCK_POLL_SECONDS)
    raise OutputError(
        f"{path}: is locked by another save; if that process was killed, recover any previous "
        f"files from {lock_directory} and remove that directory"
    )


def _replace_files(temporary_paths: Mapping[Path, Path], backup_directory: Path) -> None:
    """Rename each of `temporary_paths` to its key, and roll all back if one rename fails."""
    if len(temporary_paths) == 1:
        ((target, temporary_path),) = temporary_paths.items()
        temporary_path.replace(target)
        return
    backups = {target: backup_directory / target.name for target in temporary_paths}
    try:
        for target, backup in backups.items():
            with suppress(FileNotFoundError):
                target.replace(backup)
        for target in reversed(backups):
            temporary_paths[target].replace(target)
    except BaseException:
        for target, temporary_path in temporary_paths.items():
            if not os.path.lexists(temporary_path):
                target.unlink()
        for target, backup in reversed(backups.items()):
            with suppress(FileNotFoundError):
                backup.replace(target)
        raise
    for backup in backups.values():
        backup.unlink(missing_ok=True)


@contextmanager
def _reserve_temporary_path(target: Path) -> Iterator[Path]:
    """Yield an unused path beside `target`, and remove any file that is left there."""
    temporary_path = target.parent / f".irdot-{os.urandom(6).hex()}.tmp"
    try:
        yield temporary_path
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _copy_mode(target: Path, temporary_path: Path) -> None:
    """Give `temporary_path` the permissions of the file that it will replace, if there is one."""
    with suppress(FileNotFoundError):
        mode = target.lstat().st_mode
        if stat.S_ISREG(mode) and not temporary_path.is_symlink():
            temporary_path.chmod(stat.S_IMODE(mode))


@contextmanager
def _convert_os_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        has_directory = os.path.isdir(os.path.dirname(os.path.realpath(path)))
        cause = error.strerror if has_directory else f"no directory {path.parent}"
        raise OutputError(f"{path}: cannot write: {cause}") from error
