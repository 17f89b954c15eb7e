package session

import "strings"

// A saver writes the commands that dump a shell's state. None has a newline, which would shift line numbers.
type saver struct {
	dialect dialect
	builtin string
	file    string // quoted
}

// expand fills in % with the prefix of a builtin.
func (s saver) expand(code string) string { return strings.ReplaceAll(code, "%", s.builtin) }

// allNames, as the arguments of eval, stands for the names of all variables that are set.
const allNames = `'"${!'{{A..Z},_,{a..z}}'@}"'`

func (s saver) dump() string {
	var variables, functions string
	switch s.dialect {
	case bash: // Before bash 4, declare -p prints attributes only for the variables that it is given.
		variables = `if ((BASH_VERSINFO > 3)); then %declare -p; else %eval '%declare -p' ` + allNames + `; fi`
		functions = `%printf '\0' && %declare -F && %printf '\0' && %declare -f && %printf '\0`
	case zsh: // Its export -p has a syntax of its own.
		variables = `() { %emulate -L zsh; for 1 in ${(k)parameters[(R)(scalar|integer)*export*]}; do %print -r -- "export $1=${(qq)${(P)1}}"; done; }`
		functions = `%printf '\0\0\0`
	case posix:
		variables = `%export -p`
		functions = `%printf '\0\0\0`
	}
	return s.expand(`{ %printf '\0`+beginMark+`\0' && %pwd && %printf '\0' && `+variables+` && `+functions+endMark+`'; } >>`) + s.file
}

// last returns commands that save in a shell which is about to end, and so may be changed at will.
func (s saver) last() string {
	if s.dialect != bash {
		return s.expand(`%set +eux; %trap '' XFSZ; `) + s.dump()
	}
	// If a function has called exit, its local variables are still in sight. The flag t tells the global ones from them.
	return s.expand(`%set +euxE; %trap - DEBUG ERR; %trap '' XFSZ; `+
		`[[ $FUNCNAME ]] && %eval '%declare -gt' `+allNames+`; `) + s.dump()
}

func quietly(code string) string { return "{ " + code + "; } >/dev/null 2>&1" }

// trap returns the command that sets the EXIT trap. If the user's BASH_ENV has set one, that stays.
func (s saver) trap(hasStartup bool) string {
	code := s.last()
	if s.dialect == bash { // A child that is signalled just after its fork still has the trap.
		code = `[[ ${BASHPID-$$} = $$ ]] && { ` + code + `; }`
	}
	code = s.builtin + "trap " + quote(quietly(code)) + " EXIT"
	if hasStartup {
		code = s.expand(`[[ $(%trap -p EXIT) ]] || `) + code
	}
	return code
}

// now returns a command that saves, and succeeds.
func (s saver) now() string { return quietly(s.dump() + s.expand(" || %:")) }

// beforeProgram returns what goes between an operator and the last command: it saves, and takes the trap away.
func (s saver) beforeProgram(operator string) string {
	code := quietly(s.dump() + s.expand(" || %:; %trap - EXIT"))
	if operator == "||" {
		code = "! " + code
	}
	return code + " " + operator + " "
}

// aside returns a command that saves if a condition is true, and leaves $?, $_ and all else as they were.
// That takes a subshell. The loop over nothing keeps its status from set -e and from an ERR trap.
func (s saver) aside(condition string) string {
	return quietly(`( `+s.expand(`%set -- "$?"; `)+condition+`{ `+s.last()+s.expand(`; } || %:; %exit "$1" )`)) +
		s.expand(` && for _ in; do %:; done`)
}

// beforeExits has each exit of a line save first, unless it ends a subshell or there is an EXIT trap.
func (s saver) beforeExits(line string, exits [][2]int) string {
	if s.dialect != bash {
		return line
	}
	var out strings.Builder
	save := s.aside(s.expand(`((BASH_SUBSHELL == 1)) && [[ ! $(%trap -p EXIT) ]] && `))
	done := 0
	for _, exit := range exits {
		if exit[0] >= done {
			out.WriteString(line[done:exit[0]] + "{ " + save + "; " + line[exit[0]:exit[1]] + "; }")
			done = exit[1]
		}
	}
	return out.String() + line[done:]
}
