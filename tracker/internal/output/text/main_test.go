package text_test

import (
	"testing"

	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
)

func TestMain(m *testing.M) { outputtest.Main(m) }
