package chaos

import (
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/tests/faults/load"
)

func TestSynchronousChecks(t *testing.T) {
	second := func(n int) time.Time { return time.Unix(int64(n), 0).UTC() }
	valueOf := func(sent int) string { return "node " + second(sent).Format(time.RFC3339Nano) }
	set := func(sent, answered int) load.Write {
		return load.Write{Ack: load.Ack{Sent: second(sent), Answered: second(answered)}, Access: &load.Access{Value: valueOf(sent)}}
	}
	get := func(at, sentAt int) load.Write {
		return load.Write{Ack: load.Ack{Sent: second(at), Answered: second(at)}, Access: &load.Access{IsRead: true, Value: valueOf(sentAt)}}
	}
	type all = []load.Write
	for name, c := range map[string]struct {
		history History
		want    Check
	}{
		"the last write is read":             {History{Accesses: all{set(1, 2), set(3, 4), get(5, 3)}}, ""},
		"a write under way may not show yet": {History{Accesses: all{set(1, 2), set(3, 9), get(5, 1)}}, ""},
		"an unanswered write may come late":  {History{Accesses: all{set(3, 4), get(5, 1)}}, ""},
		"a value of the round before":        {History{EarlierSets: all{set(1, 2)}, Accesses: all{get(5, 1)}}, ""},
		"a direct write may be lost":         {History{Lost: all{{Direct: true}}}, ""},
		"a stale read":                       {History{Accesses: all{set(1, 2), set(3, 4), get(5, 1)}}, Linearizable},
		"a stale read across rounds":         {History{EarlierSets: all{set(1, 2), set(3, 4)}, Accesses: all{get(5, 1)}}, Linearizable},
		"a read that is taken back":          {History{Accesses: all{set(1, 2), get(5, 3), get(6, 1)}}, Linearizable},
		"a lost write":                       {History{Lost: all{{}}}, NoAcknowledgedLoss},
	} {
		var got Check
		for _, violation := range c.history.JudgeSynchronous() {
			got += violation.Check
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
