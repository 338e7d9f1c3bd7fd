"""tritium chat, through a pseudo-terminal and through a pipe."""

import codecs
import contextlib
import fcntl
import itertools
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import termios
import textwrap
from pathlib import Path

import pytest
from support.program import DATA, PROGRAM, refusal, run, run_json

GREEDY = ["--temp", 0, "-n", 12, "-t", 1]
OUTCOME = r"\[prompt (\d+) tokens, (\d+) new; reply (\d+) tokens, [\d.]+/s(.*?)\]"
LEFT, UP, HOME, CTRL_C, CTRL_D, CTRL_R, CTRL_W = "\x1b[D", "\x1b[A", *"\x01\x03\x04\x12\x17"


class Terminal:
    """A chat whose controlling terminal is ours. Waits for what is shown, never for a time."""

    def __init__(self, command, arguments, home):
        self.port, self.line = os.openpty()
        termios.tcsetwinsize(self.line, (24, 200))
        self.modes = termios.tcgetattr(self.line)
        self.process = subprocess.Popen(
            [PROGRAM, command, *map(str, arguments)],
            stdin=self.line,
            stdout=self.line,
            stderr=self.line,
            env=os.environ | {"TERM": "xterm", "HOME": str(home), "LC_ALL": "C"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        self.decoder = codecs.getincrementaldecoder("utf-8")()  # strict
        self.unread = ""

    def receive(self):
        self.unread += self.decoder.decode(os.read(self.port, 4096)).replace("\r", "")

    def expect(self, pattern):
        while not (match := re.search(pattern, self.unread, re.DOTALL)):
            assert select.select([self.port], [], [], 120)[0], f"{pattern} in {self.unread!r}"
            self.receive()
        self.unread = self.unread[match.end() :]
        return match

    def press(self, keys):
        """Takes what is shown meanwhile, or a long paste would wait for its own echo."""
        left = keys.encode()
        while left:
            shown, _, _ = select.select([self.port], [self.port], [], 120)
            if shown and len(keys) > 1000:
                self.receive()
            else:
                left = left[os.write(self.port, left[:1000]) :]

    def type(self, keys):
        """Types at the next prompt, once the editor has taken the terminal."""
        self.expect(r"(>|\.\.\.) $")
        while termios.tcgetattr(self.line)[3] & termios.ICANON:
            select.select([], [], [], 0.005)
        self.press(keys)

    @contextlib.contextmanager
    def stalled(self, keys=""):
        """The terminal takes no output, and the program, having read `keys`, waits to write."""
        termios.tcflow(self.line, termios.TCOOFF)
        self.press(keys)
        while self.has_unread_keys() or self.status()["State"][0] != "S":
            select.select([], [], [], 0.005)
        yield
        self.has_unread_keys()
        termios.tcflow(self.line, termios.TCOON)

    def has_unread_keys(self):
        """Asking also makes the terminal deal with the keys that are on their way."""
        return bool(select.select([self.line], [], [], 0)[0])

    def status(self, thread=None):
        if sys.platform != "linux":
            pytest.skip("needs /proc")
        path = Path(f"/proc/{self.process.pid}/task/{thread or self.process.pid}/status")
        return dict(line.split(":\t", 1) for line in path.read_text().splitlines())

    def say(self, keys):
        """The reply, and the counts of prompt tokens and of new ones."""
        self.type(keys + "\n")
        match = self.expect(r"\n(.*?)\n" + OUTCOME)
        return match[1], int(match[2]), int(match[3])

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.port)
        os.close(self.line)


@pytest.fixture
def chat(tiny, tmp_path):
    opened = []

    def start(*flags, model=tiny, command="chat"):
        opened.append(Terminal(command, [model, *flags], tmp_path))
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.close()


@pytest.fixture
def endless(tmp_path):
    """A model whose reply is more than a terminal holds, so that it cannot end unread."""
    folder = shutil.copytree(DATA / "tiny/packed", tmp_path / "endless")
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 65536}))
    return folder


@pytest.fixture
def sent(chat, tmp_path):
    """The messages that the model gets for keys that are pressed at one prompt after another."""

    def sent(*presses, model=None):
        terminal = chat("-n", 1, "-t", 1, **({"model": model} if model else {}))
        for keys in presses:
            terminal.type(keys)
        terminal.expect(OUTCOME)
        (tmp_path / "sent.json").unlink(missing_ok=True)
        terminal.type(f"/save {tmp_path}/sent.json\r")
        terminal.expect("Saved")
        messages = json.loads((tmp_path / "sent.json").read_text())["messages"]
        return [message["content"] for message in messages if message["role"] != "assistant"]

    return sent


def first_reply(tiny, message, *flags):
    reply = run_json("run", tiny, "--chat", "-p", message, *GREEDY, *flags)
    return reply["text"], len(reply["prompt_ids"])


def piped(tiny, lines, *flags):
    """The replies, and the remarks."""
    result = run("chat", tiny, *flags, input=lines.encode())
    return result.stdout.decode(), result.stderr.decode()


def test_a_line_can_be_edited(chat, tiny):
    terminal = chat(*GREEDY)
    keys = f"is théé wrong{CTRL_W}king{LEFT * 5}\x7f{HOME}Who "
    assert terminal.say(keys)[:2] == first_reply(tiny, "Who is thé king")


def test_history_within_a_run_and_between_runs(chat, tmp_path):
    history = tmp_path / "history"
    terminal = chat(*GREEDY, "--history", history)
    first = terminal.say("Speak, my lord")
    terminal.type("/clear\n")
    assert terminal.say(UP + UP)[:2] == first[:2]
    terminal.type("/exit\n")
    assert terminal.process.wait() == 0
    assert history.stat().st_mode & 0o077 == 0
    assert chat(*GREEDY, "--history", history).say(UP + UP) == first
    assert chat(*GREEDY, "--history", history).say(CTRL_R + "lord")[0].endswith(first[0])


def test_a_file_that_is_no_history_is_left_alone(chat, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("my notes\n")
    terminal = chat("--history", notes)
    terminal.expect("is not a history")
    assert terminal.process.wait() == 1
    assert notes.read_text() == "my notes\n"


def test_the_system_message(chat, tiny):
    terminal = chat(*GREEDY, "--system", "Be brief.")
    assert terminal.say("Hi")[:2] == first_reply(tiny, "Hi", "--system", "Be brief.")
    terminal.type("/clear\n")
    terminal.type("/system Thou art a king of France.\n")
    assert terminal.say("Hi")[:2] == first_reply(
        tiny, "Hi", "--system", "Thou art a king of France."
    )


def test_ctrl_c_stops_the_reply_and_not_the_program(chat, endless):
    terminal = chat("--ignore-eos", "--temp", 100, "--seed", 1, "-t", 1, model=endless)
    for _ in range(2):
        terminal.type("Speak\n")
        terminal.expect(r"\n.{40}")  # so the reply is shown while it is written
        terminal.press(CTRL_C)
        assert terminal.expect(OUTCOME)[4] == "; stopped"
    terminal.type("half a line")
    terminal.expect("half a line")
    terminal.press(CTRL_C)
    terminal.expect("Ctrl-D or /exit leaves")
    terminal.type(CTRL_D)
    assert terminal.process.wait() == 0
    assert termios.tcgetattr(terminal.line) == terminal.modes


def test_ctrl_c_is_seen_while_the_editor_is_busy(chat, tiny):
    terminal = chat(*GREEDY)
    terminal.type("")
    with terminal.stalled("x"):
        terminal.press(CTRL_C)
    terminal.expect("Ctrl-D or /exit leaves")
    assert terminal.say("Hi")[:2] == first_reply(tiny, "Hi")


def test_an_interrupt_that_stopped_nothing_costs_no_message(chat, tiny):
    terminal = chat(*GREEDY)
    terminal.type("")
    with terminal.stalled("H"):
        terminal.process.send_signal(signal.SIGINT)
    terminal.press("i\n")
    assert terminal.expect(r"\n([^\n].*?)\n" + OUTCOME)[1].endswith(first_reply(tiny, "Hi")[0])


def test_ctrl_c_while_the_reply_waits_for_the_terminal(chat, endless):
    terminal = chat("--ignore-eos", "--temp", 100, "--seed", 1, "-t", 1, model=endless)
    terminal.type("Speak\n")
    terminal.expect(r"\n.{40}")
    with terminal.stalled():
        terminal.process.send_signal(signal.SIGINT)
        while int(terminal.status()["ShdPnd"], 16):
            select.select([], [], [], 0.005)
    assert terminal.expect(OUTCOME)[4] == "; stopped"


def test_signals_reach_only_the_thread_that_edits(chat):
    """The editor takes a Ctrl-Z for the end of the input if another thread gets the SIGCONT."""
    terminal = chat("-t", 3)
    terminal.type("")
    blocked = {
        int(thread): int(terminal.status(thread)["SigBlk"], 16) >> (signal.SIGCONT - 1) & 1
        for thread in os.listdir(f"/proc/{terminal.process.pid}/task")
    }
    assert len(blocked) >= 3
    assert [thread for thread in blocked if not blocked[thread]] == [terminal.process.pid]


def test_a_later_turn_reads_only_what_is_new(chat, tiny):
    messages = ["Tell me of the king and of all his men", "And the queen?", "Farewell"]
    terminal = chat(*GREEDY)
    turns = [terminal.say(message) for message in messages]
    for (_, before, _), (_, prompt, new) in itertools.pairwise(turns):
        assert 0 < new <= prompt - before + 1  # a reply may take in the space before it
    # Reading ahead, which only a terminal does, changes nothing.
    replies, _ = piped(tiny, "\n".join(messages), *GREEDY)
    assert replies == "".join(text + "\n" for text, _, _ in turns)

    text = "".join(f"User: {m}<|eot_id|>Assistant: {{}}<|eot_id|>" for m in messages[:2])
    text = text.format(*(reply.strip() for reply, _, _ in turns))
    text += f"User: {messages[2]}<|eot_id|>Assistant: "
    fresh = run_json("run", tiny, "--special", "-p", text, *GREEDY)
    assert (fresh["text"], len(fresh["prompt_ids"])) == turns[2][:2]


def test_old_turns_go_with_a_notice_and_the_system_message_stays(tiny):
    flags = [*GREEDY, "-c", 80, "--system", "Be brief."]
    _, remarks = piped(tiny, "Who goes there?\n" * 4, *flags)
    assert re.search(r"context of 80 tokens .* forgets the oldest \d of \d turns", remarks)
    prompts = [int(outcome[0]) for outcome in re.findall(OUTCOME, remarks)]
    assert len(prompts) == 4 and prompts[0] in prompts[1:] and max(prompts) + 12 <= 80


def test_a_message_that_cannot_fit_loses_nothing(tiny):
    replies, remarks = piped(tiny, f"Hi\n{'word ' * 200}\nAgain\n", *GREEDY, "-c", 100)
    assert re.search(r"prompt of \d+ tokens, but the context holds 100", remarks)
    assert replies == piped(tiny, "Hi\nAgain\n", *GREEDY, "-c", 100)[0]


def test_a_message_of_several_lines(tiny):
    replies, _ = piped(tiny, '"""\r\nOne\n\ntwo\n"""\n\n/help\n', *GREEDY)
    assert replies == first_reply(tiny, "One\n\ntwo")[0] + "\n"


def marked(text):
    return f"\x1b[200~{text}\x1b[201~"


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
@pytest.mark.parametrize("paste", [lambda text: marked(text) + "\r", str], ids=["marked", "plain"])
def test_a_paste_is_one_message(sent, paste, end):
    text = "if\tthé:\n\n\treturn\n/usr/bin\n"
    assert sent(paste(text.replace("\n", end))) == [text.rstrip()]


def test_a_marked_paste_can_be_edited_and_holds_no_keys_or_commands(sent):
    text = f'one\r/bye\r"""\r{CTRL_C}{CTRL_W}two\r'
    assert sent(f"Read {marked(text)}now{HOME}O, \r") == [f"O, Read {text}now".replace("\r", "\n")]


def test_the_terminal_marks_pastes_only_while_a_line_is_edited(chat):
    terminal = chat(*GREEDY)
    terminal.expect(r"\x1b\[\?2004h")
    terminal.type(CTRL_D)
    terminal.expect(r"\x1b\[\?2004l")


def test_commands_among_lines_that_come_at_once_are_obeyed(chat, tiny):
    terminal = chat(*GREEDY)
    terminal.type("/system Be brief.\nOne\ntwo\n/bye\n")
    wanted = first_reply(tiny, "One\ntwo", "--system", "Be brief.")
    assert int(terminal.expect(OUTCOME)[1]) == wanted[1]
    assert terminal.process.wait(120) == 0


def test_other_ways_to_type_several_lines(sent):
    assert sent("One\x1b\rtwo\r") == ["One\ntwo"]
    assert sent('"""One\r', 'two"""\r') == ["One\ntwo"]
    assert sent('/set system """Be\r', 'brief."""\r', "Hi\r") == ["Be\nbrief.", "Hi"]


def test_a_long_paste_loses_nothing(sent, endless):
    text = "\n".join(f"{i} {'wherefore ' * 20}é" for i in range(40))
    keys = f"{marked(text)} or {marked(text.upper())}{HOME}Is it \r"
    assert sent(keys, model=endless) == [f"Is it {text} or {text.upper()}"]


def test_a_long_paste_is_a_label_that_can_be_deleted(chat, tiny):
    terminal = chat(*GREEDY)
    terminal.type(marked("line\r" * 30))
    terminal.expect(r"\[Paste 1: 30 lines\]")
    terminal.press("\x15Hi\r")  # Ctrl-U
    terminal.expect("so it is left out")
    assert int(terminal.expect(OUTCOME)[1]) == first_reply(tiny, "Hi")[1]


@pytest.mark.parametrize("flags", [[], ["--no-wrap"]])
def test_a_reply_is_broken_between_words(chat, tiny, flags):
    text = first_reply(tiny, "Hi", "-n", 60)[0]
    terminal = chat(*GREEDY, "-n", 60, *flags)
    terminal.type("")
    termios.tcsetwinsize(terminal.line, (24, 20))
    terminal.press("Hi\n")
    shown = terminal.expect(r"Hi[^\n]*\n(.*?)\n" + OUTCOME)[1]
    lines = [textwrap.fill(line, 20, break_on_hyphens=False) for line in text.split("\n")]
    assert text != "\n".join(lines)
    assert shown == (text if flags else "\n".join(lines))


def test_a_slow_prompt_shows_how_far_it_is(chat, endless):
    slow, text = ("-t", 1, "-b", 16, "--kernel", "scalar"), "word " * 8000
    bar = r"reading the prompt \[[#.]+\] +\d+% \d+ of \d+ tokens"
    terminal = chat(*slow, text, model=endless, command="run")
    terminal.expect(bar)
    terminal.process.kill()
    terminal = chat(*slow, model=endless)
    terminal.type(marked(text) + "\r")
    terminal.expect(bar)
    terminal.press(CTRL_C)
    terminal.expect(r"\x1b\[K\n\[prompt")


def test_another_conversation_is_replaced_only_when_asked_twice(chat, tmp_path):
    path = Path(shutil.copy(DATA / "conversation-v1.json", tmp_path))
    before = path.read_bytes()
    terminal = chat(*GREEDY)

    def command(line, answer):
        terminal.type(f"{line}\r")
        terminal.expect(answer)

    command(f"/load {path}", "Loaded")
    command(f"/save {path}", "Saved")
    command("/clear", "A new conversation")
    command(f"/save {path}", "holds another conversation")
    assert path.read_bytes() == before
    command(f"/save {path}", "Saved 0 turns")
    assert path.read_bytes() != before


def test_run_with_no_text_is_a_chat(chat, tiny):
    terminal = chat(*GREEDY, "--chat", "--system", "Be brief.", command="run")
    assert terminal.say("Hi")[:2] == first_reply(tiny, "Hi", "--system", "Be brief.")
    terminal = chat("--json", command="run")
    terminal.expect("there is no prompt")
    assert terminal.process.wait() == 2


def test_the_model_cannot_command_the_terminal(chat, tiny):
    noise = ["--temp", 100, "--top-k", 0, "--ignore-eos", "-n", 200, "-t", 1, "--seed"]
    control = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
    seed = next(seed for seed in range(100) if "\x1b" in piped(tiny, "Hi", *noise, seed)[0])
    shown = chat(*noise, seed).say("Hi")[0]
    assert "^[" in shown and not control.search(shown)


def test_a_template_that_does_not_suit_is_refused_before_the_first_prompt(tiny):
    assert "no token for" in refusal("chat", tiny, "--template", "chatml")
