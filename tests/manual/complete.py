"""complete.py bash|zsh FOLDER: prints each line of the input as the shell leaves it after a Tab."""

import os
import pty
import re
import select
import sys

DEADLINE_SECONDS = 60
TAB, SHOW_LINE = "\t", "\x14"

# Each loads the completion from the folder, and binds SHOW_LINE to print the line and clear it.
SHELLS = {
    "bash": (
        ["bash", "--norc", "--noprofile"],
        r"""source /usr/share/bash-completion/bash_completion; source "$FOLDER/racewatch.bash"
        bind -x '"\C-t": printf "<%s>%s</>\n" line "$READLINE_LINE"; READLINE_LINE='""",
    ),
    "zsh": (
        ["zsh", "--no-rcs"],
        r"""fpath=($FOLDER $fpath); autoload compinit; compinit -u -D; bindkey -e
        show() { printf '<%s>%s</>\n' line "$BUFFER"; BUFFER=; zle accept-line; }
        zle -N show; bindkey '^T' show""",
    ),
}


def read_until(terminal: int, pattern: str) -> re.Match[str]:
    seen = ""
    while not (match := re.search(pattern, seen, re.DOTALL)):
        if not select.select([terminal], [], [], DEADLINE_SECONDS)[0]:
            sys.exit(f"the shell never printed {pattern}, only {seen!r}")
        seen += os.read(terminal, 4096).decode(errors="replace")
    return match


def main() -> None:
    command, setup = SHELLS[sys.argv[1]]
    settings = {"FOLDER": sys.argv[2], "TERM": "dumb", "HISTFILE": "", "INPUTRC": os.devnull}
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe(command[0], command, os.environ | settings)

    os.write(terminal, f"{setup}; PS1=ready$((6 * 7))\n".encode())
    read_until(terminal, "ready42")
    for line in sys.stdin.read().splitlines():
        os.write(terminal, (line + TAB + SHOW_LINE).encode())
        print(read_until(terminal, "<line>(.*?)</>.*ready42")[1])
    os.close(terminal)
    os.waitpid(pid, 0)


if __name__ == "__main__":
    main()
