package agent

import (
	"os"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
)

// Install copies the running program to path, from where a container of another image can run it.
func Install(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return datadir.CopyFile(self, path, 0o755)
}
