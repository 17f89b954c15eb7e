package proc

import (
	"math"
	"testing"
	"testing/fstest"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestCgroupRoom(t *testing.T) {
	root := fstest.MapFS{}
	for dir, counts := range map[string][2]string{
		"user": {"100", "70"}, "user/app": {"50", "10"}, "free": {"max", "9"}, "over": {"5", "9"}, "pids": {"20", "8"},
	} {
		root["sys/fs/cgroup/"+dir+"/pids.max"] = &fstest.MapFile{Data: []byte(counts[0] + "\n")}
		root["sys/fs/cgroup/"+dir+"/pids.current"] = &fstest.MapFile{Data: []byte(counts[1] + "\n")}
	}
	for groups, want := range map[string]int{
		"0::/user/app\n":                     30,
		"0::/free\n":                         math.MaxInt,
		"0::/over\n":                         0,
		"3:cpu:/user\n2:pids:/docker/1234\n": 12,
		"":                                   math.MaxInt,
	} {
		root["proc/self/cgroup"] = &fstest.MapFile{Data: []byte(groups)}
		got, err := cgroupRoom(root)
		check.Must(t, err)
		check.Equal(t, "room in "+groups, got, want)
	}
}
