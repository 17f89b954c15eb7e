package text

const (
	MaxWork     = maxWork
	WorkPerByte = workPerByte
	TailReach   = tailReach
)

// CanvasRows returns how many rows are being redrawn.
func (c *Cleaner) CanvasRows() int {
	if c.canvas == nil {
		return 0
	}
	return len(c.canvas.rows)
}
