"""How ranks see each other without a collective: each keeps a small file up to date, its board, and reads the others'.

The ranks of one host map each other's boards from the temporary folder, so a post costs a copy in memory and outlives
a rank that aborts. Ranks of other hosts are seen through mirrors: copies beside the database, made only when asked.

A board is an array of slots in three sections. A slot is addressed by a key and a number, and a later post may take its
place, so a reader finds either the entry that it asked for or nothing. A checksum tells a slot that is half written.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import glob
import mmap
import os
import shutil
import socket
import struct
import tempfile
import time
import zlib
from typing import NamedTuple

_CHECKSUM = struct.Struct("<I")
_HEADER = struct.Struct("<IqIqH")  # key, number, tag, step, the payload's length
_PREFIX = "gradwatch-boards-"
_SECONDS_TO_BE_ABANDONED = 600


class Section(NamedTuple):
    start: int
    slots: int
    slot_size: int

    @property
    def room(self) -> int:
        return self.slot_size - _CHECKSUM.size - _HEADER.size

    @property
    def stop(self) -> int:
        return self.start + self.slots * self.slot_size


CALLS = Section(0, 128, 768)
CHECKSUMS = Section(CALLS.stop, 256, 64)
STATUS = Section(CHECKSUMS.stop, 1, 8192)
_SIZE = STATUS.stop + 1  # the last byte is set when the rank is done with its board


class Entry(NamedTuple):
    tag: int  # lets a reader compare entries without parsing them
    step: int
    payload: bytes


def _is_held(descriptor: int) -> bool:
    """A rank locks its board for as long as it lives."""
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EAGAIN)
    fcntl.lockf(descriptor, fcntl.LOCK_UN)
    return False


def _is_in_use(folder: str) -> bool:
    for path in glob.glob(os.path.join(glob.escape(folder), "[0-9]*")):
        with open(path, "rb") as file:
            if _is_held(file.fileno()):
                return True
    return False


def _sweep(own_folder: str) -> None:
    """Removes what killed jobs of this user have left on this host."""
    for folder in glob.glob(glob.escape(own_folder.rpartition("-")[0]) + "-*"):
        with contextlib.suppress(OSError):
            status = os.lstat(folder)
            is_old = time.time() - status.st_mtime > _SECONDS_TO_BE_ABANDONED
            if folder != own_folder and status.st_uid == os.getuid() and is_old and not _is_in_use(folder):
                shutil.rmtree(folder)


class Boards:
    """This rank's board, and its view of the others. `token` is the same on all the ranks of a job, and secret."""

    def __init__(self, token: str, rank: int, world_size: int, shared_folder: str | None) -> None:
        self.rank, self.world_size = rank, world_size
        self._folder = os.path.join(tempfile.gettempdir(), f"{_PREFIX}{socket.gethostname()}-{token}")
        self._mirrors = shared_folder and os.path.join(shared_folder, f".{_PREFIX}{token}")
        self._files: dict[int, int] = {}
        self.near: dict[int, mmap.mmap] = {}  # the boards on this host that have been found so far
        self._far: dict[int, bytes] = {}
        self._mirrored = b""
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=self._folder, prefix="new")
        if os.write(descriptor, bytes(_SIZE)) < _SIZE:  # a hole in a mapped file is a SIGBUS once the disk is full
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), draft)
        self._files[rank], self.near[rank] = descriptor, mmap.mmap(descriptor, _SIZE)
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        os.rename(draft, os.path.join(self._folder, str(rank)))
        _sweep(self._folder)

    def post(self, section: Section, key: int, number: int, tag: int, step: int, payload: bytes) -> None:
        body = _HEADER.pack(key, number, tag, step, len(payload)) + payload
        slot = _CHECKSUM.pack(zlib.crc32(body)) + body
        assert len(slot) <= section.slot_size
        start = section.start + (key + number) % section.slots * section.slot_size
        self.near[self.rank][start : start + len(slot)] = slot

    def has_another_tag(self, rank: int, key: int, number: int, tag: int) -> bool:
        """A glance at a call on a board that is near. Only `read` is sure."""
        start = (key + number) % CALLS.slots * CALLS.slot_size + _CHECKSUM.size
        found = _HEADER.unpack_from(self.near[rank], start)
        return bool(found[2] != tag and found[1] == number and found[0] == key)

    def read(self, rank: int, section: Section, key: int = 0, number: int = 0) -> Entry | None:
        start = section.start + (key + number) % section.slots * section.slot_size
        slot = self._view(rank)[start : start + section.slot_size]
        if len(slot) < section.slot_size:
            return None
        found_key, found_number, tag, step, length = _HEADER.unpack_from(slot, _CHECKSUM.size)
        body = slot[_CHECKSUM.size :][: _HEADER.size + length]
        if (found_key, found_number) != (key, number) or _CHECKSUM.unpack_from(slot)[0] != zlib.crc32(body):
            return None
        return Entry(tag, step, body[_HEADER.size :]) if length else None

    def find(self, rank: int) -> bool:
        """Whether the rank's board is on this host."""
        if rank not in self.near:
            try:
                descriptor = os.open(os.path.join(self._folder, str(rank)), os.O_RDONLY)
            except FileNotFoundError:
                return False
            self._files[rank], self.near[rank] = descriptor, mmap.mmap(descriptor, _SIZE, access=mmap.ACCESS_READ)
        return True

    def _view(self, rank: int) -> mmap.mmap | bytes:
        if rank in self.near or (rank not in self._far and self.find(rank)):
            return self.near[rank]
        if rank not in self._far:
            self._far[rank] = b""
            if self._mirrors:
                with contextlib.suppress(OSError), open(os.path.join(self._mirrors, str(rank)), "rb") as file:
                    self._far[rank] = file.read()
        return self._far[rank]

    def is_visible(self, rank: int) -> bool:
        return len(self._view(rank)) == _SIZE

    def is_done(self, rank: int) -> bool:
        return self._view(rank)[_SIZE - 1 :] == b"\1"

    def has_died(self, rank: int) -> bool:
        """Known only on this host."""
        return rank != self.rank and self.find(rank) and not _is_held(self._files[rank]) and not self.is_done(rank)

    def exchange(self) -> None:
        """Shows this board to other hosts, if there are any, and takes a new look at theirs."""
        self._far.clear()
        content = self.near[self.rank][:]
        if not self._mirrors or content == self._mirrored:
            return
        with contextlib.suppress(OSError):
            if sum(name.isdigit() for name in os.listdir(self._folder)) < self.world_size:
                os.makedirs(self._mirrors, mode=0o700, exist_ok=True)
                path = os.path.join(self._mirrors, str(self.rank))
                with open(path + ".new", "wb") as file:
                    file.write(content)
                os.rename(path + ".new", path)
                self._mirrored = content

    def claim(self, name: str) -> bool:
        """True for the first rank of the job to ask, or where hosts share no folder, for the first of each host."""
        for folder in filter(None, (self._folder, self._mirrors if self._mirrored else None)):
            try:
                os.close(os.open(os.path.join(folder, name), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            except FileExistsError:
                return False
            except OSError:
                continue
        return True

    def close(self) -> None:
        """The others may still need this board, so the last rank to finish removes them all."""
        self.near[self.rank][_SIZE - 1] = 1
        self.exchange()
        if all(self.is_done(rank) or self.has_died(rank) for rank in range(self.world_size)):
            for folder in filter(None, (self._folder, self._mirrors)):
                shutil.rmtree(folder, ignore_errors=True)
        for rank, descriptor in self._files.items():
            self.near[rank].close()
            os.close(descriptor)
