"""Follows each tutorial, block by block."""
import re
import shlex

from program import ROOT, Case, run


class Tutorial(Case):
    def patch(self, name, diff):
        old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] == sign)
                    for sign in "-+")
        source = (self.folder / name).read_text()
        self.assertEqual(source.count(old), 1)
        self.write(name, source.replace(old, new))

    def follow(self, path, source):
        page = (ROOT / path).read_text(encoding="utf-8")
        commands = 0
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S):
            if source.endswith("." + language):
                self.write(source, block)
            elif language == "toml":
                self.write("lockstep.toml", block)
            elif language == "diff":
                self.patch(source, block)
            for command, shown in re.findall(r"^\$ lockstep (.*)\n((?:[^$].*\n)*)", block, re.M):
                pattern = "(?s:.*)".join(map(re.escape, shown.split("...\n")))
                done = run(*shlex.split(command), cwd=self.folder)
                self.assertRegex(done.stdout or done.stderr, rf"\A{pattern}\Z")
                commands += 1
        self.assertEqual(commands, page.count("\n$ "))

    def test_a_model_in_c(self):
        self.follow("docs/tutorial.md", "backup.c")

    def test_a_lifecycle(self):
        self.follow("docs/lifecycles.md", "order.lks")
