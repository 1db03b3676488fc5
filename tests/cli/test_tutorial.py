"""Follows docs/tutorial.md, block by block."""
import re
import shlex

from program import ROOT, Case, run


class Tutorial(Case):
    def patch(self, diff):
        old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] == sign)
                    for sign in "-+")
        source = (self.folder / "backup.c").read_text()
        self.assertEqual(source.count(old), 1)
        self.write("backup.c", source.replace(old, new))

    def test_each_command_prints_what_the_page_shows(self):
        page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
        commands = 0
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S):
            if language == "c":
                self.write("backup.c", block)
            elif language == "diff":
                self.patch(block)
            for command, shown in re.findall(r"^\$ lockstep (.*)\n((?:[^$].*\n)*)", block, re.M):
                pattern = "(?s:.*)".join(map(re.escape, shown.split("...\n")))
                printed = run(*shlex.split(command), cwd=self.folder).stdout
                self.assertRegex(printed, rf"\A{pattern}\Z")
                commands += 1
        self.assertEqual(commands, page.count("\n$ "))
