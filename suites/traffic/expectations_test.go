package traffic

import (
	"errors"
	"testing"
	"time"
)

func TestExpectations(t *testing.T) {
	at := func(seconds int) time.Time { return time.Unix(int64(1000+seconds), 0) }
	var x Expectations
	x.Allow(at(0), Split{"v1": 1})
	x.Allow(at(10), nil)
	x.Allow(at(20), nil)
	x.Restrict(Split{"v1": 1, "v2": 1})
	x.Allow(at(30), Split{"v2": 1})
	x.Excuse(at(40))
	x.EndExcuses(at(50))
	x.Excuse(at(60))

	for name, c := range map[string]struct {
		sent, done             int
		who                    string
		wrong, failed, excused bool
	}{
		"before any phase":           {sent: -2, done: -1, who: "v3"},
		"allowed":                    {sent: 1, done: 2, who: "v1"},
		"too early":                  {sent: 1, done: 2, who: "v2", wrong: true, failed: true},
		"anybody":                    {sent: 11, done: 12, who: "v3"},
		"restricted afterwards":      {sent: 21, done: 22, who: "v3", wrong: true, failed: true},
		"in flight as a phase began": {sent: 29, done: 31, who: "v1"},
		"too late":                   {sent: 31, done: 32, who: "v1", wrong: true, failed: true},
		"an error":                   {sent: 31, done: 32, failed: true},
		"reaching into a window":     {sent: 39, done: 41, excused: true},
		"an answer in a window":      {sent: 41, done: 42, who: "v2"},
		"after a window":             {sent: 51, done: 52, failed: true},
		"in an open window":          {sent: 99, done: 100, excused: true},
	} {
		record := Record{At: at(c.sent), Done: at(c.done), Who: c.who}
		if c.who == "" {
			record.Err = StatusError(503)
		}
		got := x.Apply([]Record{record})[0]
		if errors.Is(got.Err, ErrWrongBackend) != c.wrong || got.Failed() != c.failed || got.Excused != c.excused {
			t.Errorf("%s: got the error %v, excused: %t", name, got.Err, got.Excused)
		}
	}
}

func TestBatchIsJudgedByItsTotal(t *testing.T) {
	for hits, want := range map[int]Verdict{0: Wrong, 50: Wrong, 100: Right, 150: Wrong} {
		judge := NewJudge(Split{"copied": 20, "not": 80}, HTTP.Tolerance())
		for judge.Verdict() == Undecided {
			judge.AddBatch("copied", hits, "not", 500-hits)
		}
		if judge.Verdict() != want {
			t.Errorf("%d of every 500: got verdict %d, want %d", hits, judge.Verdict(), want)
		}
	}
}

func TestRequestReadsAsText(t *testing.T) {
	request := Request{Path: "/a", Header: map[string]string{"X-Build": "a+b", "Accept": "text"}}
	if got, want := request.String(), `GET /a with "Accept: text", "X-Build: a+b"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
