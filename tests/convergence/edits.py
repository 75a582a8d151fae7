"""What people and agents do to one disk. Each edit returns its kind of act, the files before and the files after."""

from tests.convergence.disk import MEMORY, PROJECT_SKILLS, SKILLS
from tests.convergence.ledger import Act, marks
from tests.support import skill

_IN_A_SKILL = ("run.sh", "notes.md", "logo.bin", "data")
_SUFFIXES = (".md", ".md", ".md", ".txt", ".jsonl", "")
_BINARY = b"\x89\0\0\xff\x01"
_SEPARATED = "memory/USER.md"


def some(rng, weights, count):
    return rng.choices(list(weights), list(weights.values()), k=count)


def line(rng, path, words=None):
    words = words or " ".join("".join(rng.choices("abcdefghijklmnopqrstuvxyz", k=5)) for _ in range(3)).encode()
    text = b"%s w%010x" % (words, rng.getrandbits(40))
    return b"- " + text if path.endswith(".md") and path != _SEPARATED and not words.startswith((b"-", b" ")) else text


def next_line(rng, path, data):
    """A line to append to `data`. A merged file of `§` entries has no final newline."""
    return (b"" if data[-1:] in b"\n" else b"\n") + line(rng, path) + b"\n"


def entry(rng, path):
    first = line(rng, path)
    if path == _SEPARATED:
        return ["§".encode(), first]
    form = rng.randrange(10) if path.endswith(".md") else None
    if form == 0:
        return [b"", b"## Topic %d" % rng.randrange(3), first]
    if form == 1:
        return [b"", line(rng, ""), b""]
    return [first, b"  " + line(rng, path)] if form == 2 else [first]


def content(rng, path):
    body = b"".join(line(rng, path) + b"\n" for _ in range(rng.randint(2, 5)))
    if path.endswith("/SKILL.md"):
        return skill(path.split("/")[-2], body.decode()).encode()
    if path == _SEPARATED:
        return "\n§\n".encode().join(body.splitlines()) + b"\n"
    return _BINARY + b"\n" + body if path.endswith(".bin") else body


class Editor:
    """`names` is how many names there are to choose from: the fewer, the more often machines clash."""

    def __init__(self, disk, rng, names):
        self.disk, self.rng, self.names = disk, rng, names
        self.paths = disk.paths()

    def _pick(self, wanted=lambda path: True):
        paths = [path for path in self.paths if wanted(path)]
        return self.rng.choice(paths) if paths else None

    def _under(self, name):
        return {path: self.disk.read(path) for path in self.paths if (path + "/").startswith(name + "/")}

    def _is_free(self, name):
        return not any((path + "/").startswith(name + "/") or name.startswith(path + "/") for path in self.paths)

    def _memory_name(self):
        number = self.rng.randrange(self.names)
        return f"{MEMORY}/topic-{number}{_SUFFIXES[number % len(_SUFFIXES)]}"

    def _skill_name(self):
        return f"{self.rng.choice([SKILLS, SKILLS, PROJECT_SKILLS])}/skill-{self.rng.randrange(self.names)}"

    def _a_skill(self):
        return (path := self._pick(_is_skill_file)) and path.removesuffix("/SKILL.md")

    def _change_lines(self, path, change):
        if not path:
            return None
        data, executable = before = self.disk.read(path)
        lines = data.splitlines()
        change(path, lines, [index for index, each in enumerate(lines) if marks(each)])
        return Act.WRITE, {path: before}, {path: (b"".join(each + b"\n" for each in lines), executable)}

    def append(self):
        path = f"{MEMORY}/MEMORY.md" if self.rng.random() < 0.4 else None
        path = path if path in self.paths else self._pick()
        return self._change_lines(path, lambda path, lines, _: lines.extend(entry(self.rng, path)))

    def insert(self):
        def change(path, lines, marked):
            at = self.rng.choice(marked) + 1 if marked else len(lines)
            lines[at:at] = entry(self.rng, path)

        return self._change_lines(self._pick(), change)

    def edit_project(self):
        return self.edit_line(PROJECT_SKILLS)

    def edit_line(self, root=""):
        def change(path, lines, marked):
            if marked:
                at = self.rng.choice(marked)
                lines[at] = line(self.rng, path, lines[at].rpartition(b" ")[0] if self.rng.random() < 0.6 else None)

        return self._change_lines(self._pick(lambda path: path.startswith(root)), change)

    def delete_lines(self):
        def change(path, lines, marked):
            start = self.rng.randrange(len(marked) or 1)
            for at in reversed(marked[start : start + self.rng.randint(1, 1 + len(marked) // 4)]):
                del lines[at]

        return self._change_lines(self._pick(), change)

    def change_mode(self):
        if not (path := self._pick()):
            return None
        data, executable = self.disk.read(path)
        return Act.MODE, {path: (data, executable)}, {path: (data, not executable)}

    def _create(self, path):
        return (
            (Act.CREATE, {}, {path: (content(self.rng, path), path.endswith(".sh"))}) if self._is_free(path) else None
        )

    def create_file(self):
        if self.rng.random() < 0.5 and (folder := self._a_skill()):
            return self._create(f"{folder}/{self.rng.choice(_IN_A_SKILL)}")
        return self._create(self.rng.choice([f"{MEMORY}/MEMORY.md", _SEPARATED, *[self._memory_name()] * 3]))

    def create_skill(self):
        return self._create(f"{self._skill_name()}/SKILL.md")

    def delete_file(self):
        path = self._pick(lambda path: not _is_skill_file(path))
        return path and (Act.DELETE, self._under(path), {})

    def delete_skill(self):
        folder = self._a_skill()
        return folder and (Act.DELETE, self._under(folder), {})

    def _move(self, old, new):
        if not old or not self._is_free(new):
            return None
        before = self._under(old)
        return Act.MOVE, before, {new + path.removeprefix(old): file for path, file in before.items()}

    def rename_file(self):
        old = self._pick(_can_be_renamed)
        if old and not old.startswith(MEMORY) and (folder := self._a_skill()):
            return self._move(old, f"{folder}/{self.rng.choice(_IN_A_SKILL)}")
        return self._move(old, self._memory_name())

    def rename_skill(self):
        return self._move(self._a_skill(), self._skill_name())

    def rename_case(self):
        old = self._pick(_can_be_renamed)
        folder, _, name = (old or "").rpartition("/")
        return self._move(old, f"{folder}/{name[:1].swapcase()}{name[1:]}")

    def swap_file_and_folder(self):
        """A file gives way to a folder of its name, or that folder to a file."""
        if not (path := self._pick(lambda path: not _is_skill_file(path))):
            return None
        folder, _, name = path.rpartition("/")
        old, new = (folder, folder) if name == "part.md" else (path, f"{path}/part.md")
        return Act.DELETE, self._under(old), {new: (content(self.rng, new), False)}


def _can_be_renamed(path):
    """An agent knows these two by their names."""
    return not _is_skill_file(path) and path != _SEPARATED


def _is_skill_file(path):
    return path.endswith("/SKILL.md")


WEIGHTS = {
    "append": 34,
    "edit_project": 2,
    "insert": 16,
    "edit_line": 16,
    "delete_lines": 12,
    "change_mode": 3,
    "create_file": 8,
    "create_skill": 3,
    "delete_file": 2,
    "delete_skill": 1,
    "rename_file": 2,
    "rename_skill": 1,
    "rename_case": 1,
    "swap_file_and_folder": 1,
}
