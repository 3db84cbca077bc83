package ports

import (
	"hash/fnv"
	"iter"
)

// Blocks lie below the range from which Linux and macOS give ports to outgoing connections.
const (
	firstBlock = 20000
	blockSize  = 4
	blockCount = 2500
)

// block is the first of four consecutive ports, one for each role. 0 is none.
type block int

// blockOf is the block that holds a port. It is not valid for a port outside their range.
func blockOf(port int) block { return block(port - port%blockSize) }

func (b block) valid() bool {
	return b >= firstBlock && b < firstBlock+blockSize*blockCount && b%blockSize == 0
}

func (b block) ports() Set {
	set := Set{}
	if b.valid() {
		for offset, role := range Roles() {
			set[role] = int(b) + offset
		}
	}
	return set
}

// blocks yields the remembered block, and then all of them from a place that the
// project's id decides. Projects of different accounts thus seldom want the same.
func blocks(remembered block, projectID string) iter.Seq[block] {
	hash := fnv.New32a()
	hash.Write([]byte(projectID))
	start := int(hash.Sum32() % blockCount)
	return func(yield func(block) bool) {
		if remembered.valid() && !yield(remembered) {
			return
		}
		for step := range blockCount {
			if !yield(block(firstBlock + (start+step)%blockCount*blockSize)) {
				return
			}
		}
	}
}
