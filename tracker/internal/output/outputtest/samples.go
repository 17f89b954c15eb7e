package outputtest

import "strings"

// Redrawings are output that moves the cursor, and the text that it leaves on a terminal of 4 rows, or in a pipe if Cols is zero.
var Redrawings = []struct {
	Name, Raw, Text string
	Cols            int
}{
	{Name: "spinner", Raw: "fetch  \b|\b/\b-\bdone\n", Text: "fetch done\n"},
	{Name: "rubbed out", Raw: "abc\b \b\b \b\n", Text: "a\n"},
	{Name: "overstrike", Raw: "N\bN_\bx\n", Text: "Nx\n"},
	{Name: "backspace at the left edge", Raw: "a\n\b\bb\n", Text: "a\nb\n"},
	{Name: "block", Raw: "a 0\nb 0\n\x1b[2A\x1b[2Ka 1\n\x1b[2Kb 1\n", Text: "a 1\nb 1\n"},
	{Name: "one row of a block", Raw: "a: wait\nb: wait\n\x1b[2A\x1b[4Gok\x1b[K\x1b[2Eend", Text: "a: ok\nb: wait\nend"},
	{Name: "block that shrinks", Raw: "k\na\nb\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gc\n", Text: "k\nc\n"},
	{Name: "erased below", Raw: "k\na\nb\n\x1b[2F\x1b[Jc\n", Text: "k\nc\n"},
	{Name: "erased at the end", Raw: "k\n50%\r\x1b[K", Text: "k\n"},
	{Name: "erased to the cursor", Raw: "abcd\x1b[2G\x1b[1K\n", Text: "  cd\n"},
	{Name: "CR then a move", Raw: "abcd\r\x1b[2CX\n", Text: "abXd\n"},
	{Name: "CR in an earlier row", Raw: "long one\nb\n\x1b[2A\rx\n\n", Text: "x\nb\n"},
	{Name: "insert and delete", Raw: "acxd\x1b[3D\x1b[@b\x1b[C\x1b[P\n", Text: "abcd\n"},
	{Name: "rows inserted and deleted", Raw: "a\nx\nc\n\x1b[2A\x1b[M\x1b[Lb\n\n", Text: "a\nb\nc\n"},
	{Name: "saved cursor", Raw: "k\n\x1b7a 1\nb 1\n\x1b8\x1b[Ja 2\n\x1b[sb 2\x1b[ub 3\n", Text: "k\na 2\nb 3\n"},
	{Name: "restored but never saved", Raw: "k\x1b8a\x1b8b\n", Text: "k\nb\n"},
	{Name: "cleared", Raw: "a\n\x1b[H\x1b[2J\x1b[3Jb\n\x1bcc\x1b[1;1H\x1b[0Jd\n\x1b[9Ae\n", Text: "a\nb\nc\ne\n"},
	{Name: "alternate screen", Raw: "a\r\n\x1b[?1049h\x1b[Hb\x1b[Hc\x1b[?1049ld\r\n", Text: "a\nc\nd\n", Cols: 10},
	{Name: "home", Raw: "\x1b[2Ja 1\r\nb 1\x1b[Ha 2\x1b[2;3H2\r\n", Text: "a 2\nb 2\n", Cols: 10},
	{Name: "home after scrolling", Raw: "1\r\n2\r\n3\r\n4\r\n5\r\n6\x1b[Hx\x1b[9B\r\n", Text: "1\n2\nx\n4\n5\n6\n", Cols: 10},
	{Name: "status line", Raw: "\x1b7\x1b[0;3r\x1b8a\r\n\x1b7\x1b[4;0f10%\x1b8b\r\nc\r\nd\r\n\x1b7\x1b[0;4r\x1b8\x1b[J", Text: "a\nb\nc\nd\n", Cols: 10},
	{Name: "wide", Raw: "日本語\b\b\b\bx\n", Text: "日x 語\n"},
	{Name: "combining", Raw: "e\u0301a\bb\n", Text: "e\u0301b\n"},
	{Name: "tab", Raw: "a\tb\bc\n", Text: "a\tc\n"},
	{Name: "invalid", Raw: "\xff\x00a\bb\n", Text: "\uFFFD\uFFFDb\n"},
	{Name: "wrapped", Raw: "k\r\n0123456789abc\r\n\x1b[2A\x1b[Jx\r\n", Text: "k\nx\n", Cols: 10},
	{Name: "wrapped and kept", Raw: "0123456789abc\bX\r\n", Text: "0123456789abX\n", Cols: 10},
	{Name: "wrapping turned off", Raw: "k\r\n\x1b[?7l0123456789abc\r\n\x1b[A\x1b[Kx\r\n", Text: "k\nx\n", Cols: 10},
	{Name: "a wrap that readline forces", Raw: "0123456789 \rabc\r\n", Text: "0123456789abc\n", Cols: 10},
	{Name: "progress that is too wide", Raw: "0123456789abc 1%\r0123456789abc 2%\r\x1b[Kok\r\n", Text: "ok\n", Cols: 10},
	{Name: "a prompt above blank rows", Raw: ">\r\n\r\n\r\n\x1b[3A\x1b[2C", Text: "> ", Cols: 10},
	{Name: "keyboard modes are no restore", Raw: "a\x1b[>1u\x1b[?ub\x1b[<u\n", Text: "ab\n"},
	{Name: "200 lines up", Raw: "a\nb\n" + strings.Repeat("-\n", 199) + "\x1b[999Ax\n", Text: "a\nx\n" + strings.Repeat("-\n", 199)},
	{Name: "the end of a long line", Raw: strings.Repeat("-", 70_000) + "a\bb\n", Text: strings.Repeat("-", 70_000) + "b\n"},
	{Name: "CR after a long line", Raw: strings.Repeat("-", 70_000) + "a\bb\rc\n", Text: "c\n"},
}

// Hostile are short sequences that ask for much work when they are repeated.
var Hostile = []string{
	"\x1b[99999999999Cx\n", "\x1b[9999Cx\x1b[2K\r", "\x1b[9999A\x1b[9999B", "x\x1b[9999;9999Hx\x1bc", "x\x1b[G\x1b[9999@", "x\x1b[9999L\x1b[9999M\n",
	"\x1b[999Ax\x1b[J\x1b[999B\n", "x\b", "\x1b7\x1b[1;2r\x1b8\n\x1bM", strings.Repeat("\n", 202) + "\x1b[200A\x1b[200B", "\tx\x1b[1K",
}
