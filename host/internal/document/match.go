package document

import "slices"

// pair returns, for each entry of have, the index of the one in want that answers to it, or -1; and the same for want.
func pair(have, want *Value) (inWant, inHave []int) {
	if have.Kind == Map {
		return positions(have.Keys, want.Keys), positions(want.Keys, have.Keys)
	}
	// Texts that have only moved along take their comments with them.
	inWant = positions(have.Items, want.Items)
	inHave = positions(want.Items, have.Items)
	if onlyShifted(inWant, inHave) && onlyShifted(inHave, inWant) {
		return inWant, inHave
	}
	return inOrder(len(have.Items), len(want.Items)), inOrder(len(want.Items), len(have.Items))
}

// positions returns where each of the strings among some stands among others, or -1.
func positions(some, others []*Value) []int {
	at := map[string]int{}
	for i, other := range others {
		if other.Kind == String {
			at[other.Text] = i + 1
		}
	}
	found := slices.Repeat([]int{-1}, len(some))
	for i, v := range some {
		if v.Kind == String {
			found[i] = at[v.Text] - 1
		}
	}
	return found
}

// onlyShifted reports whether some items have moved, none has passed another, and each has one counterpart.
func onlyShifted(there, back []int) bool {
	moved := false
	last := -1
	for i, j := range there {
		if j < 0 {
			continue
		}
		if j < last || back[j] != i {
			return false
		}
		moved = moved || i != j
		last = j
	}
	return moved
}

// inOrder pairs n items with the first of m.
func inOrder(n, m int) []int {
	found := slices.Repeat([]int{-1}, n)
	for i := range min(n, m) {
		found[i] = i
	}
	return found
}
