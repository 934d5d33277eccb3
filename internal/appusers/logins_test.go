package appusers

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

func user(name string) User {
	return User{UID: types.UID(name), Name: name, Login: Login{Username: name, Rules: "+get ~*", Password: "#first", Overlap: time.Hour}}
}

func settled(users ...User) *Situation {
	s := &Situation{Users: users, Now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.settle()
	return s
}

// settle writes the logins, lets the agents take them in, and returns the verdicts. They refuse the rule "bad".
func (s *Situation) settle() (verdicts map[types.UID]Verdict) {
	for range 3 {
		s.Current, verdicts = s.Next()
		s.IsAcknowledged, s.Refused = true, map[string]string{}
		for _, login := range s.Current {
			if strings.Contains(login.Rules, "bad") {
				s.Refused[login.Name] = "Syntax error"
			}
		}
	}
	return verdicts
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestALoginIsReportedOnlyOnceTheAgentsHaveIt(t *testing.T) {
	s := settled(user("a"))
	s.Users[0].Login.Password = "#second"
	next, verdicts := s.Next()
	expect(t, "verdicts before it is written", len(verdicts), 0)
	s.Current, s.IsAcknowledged = next, false
	_, verdicts = s.Next()
	expect(t, "verdicts before it is acknowledged", len(verdicts), 0)
	expect(t, "the verdict", s.settle()["a"].PasswordWorks, true)
}

func TestAReplacedPasswordLastsForTheOverlap(t *testing.T) {
	s := settled(user("a"))
	s.Users[0].Login.Password = "#second"
	expect(t, "the end", s.settle()["a"].RotationEnds, s.Now.Add(time.Hour))
	expect(t, "passwords", strings.Join(s.Current[0].Passwords(), " "), "#second #first")

	s.Now = s.Now.Add(time.Hour)
	expect(t, "the end", s.settle()["a"].RotationEnds, time.Time{})
	expect(t, "passwords", strings.Join(s.Current[0].Passwords(), " "), "#second")
}

func TestShorteningTheOverlapRevokesAPassword(t *testing.T) {
	s := settled(user("a"))
	s.Users[0].Login.Password = "#second"
	s.settle()
	s.Users[0].Login.Overlap = 0
	s.settle()
	expect(t, "passwords", strings.Join(s.Current[0].Passwords(), " "), "#second")
}

func TestRefusedRulesLeaveTheLastThatWorked(t *testing.T) {
	s := settled(user("a"), user("b"))
	other := s.Current[1]
	for _, rules := range []string{"bad", "bad again"} {
		s.Users[0].Login.Rules = rules
		verdicts := s.settle()
		expect(t, "the reason", verdicts["a"].Problem.Reason, v1beta2.ReasonRulesRefused)
		expect(t, "the password works", verdicts["a"].PasswordWorks, true)
		expect(t, "the earlier rules", s.Current[0].EarlierRules, "+get ~*")
		expect(t, "the other's reason", verdicts["b"].Problem.Reason, "")
		expect(t, "the other's change", cmp.Diff(other, s.Current[1]), "")
	}
}

func TestRulesThatNoServerHasTriedAreNothingToFallBackOn(t *testing.T) {
	s := settled(user("a"))
	for _, rules := range []string{"bad", "bad again"} {
		s.Users[0].Login.Rules = rules
		s.Current, _ = s.Next()
		s.IsAcknowledged = false
	}
	expect(t, "the earlier rules", s.Current[0].EarlierRules, "+get ~*")
}

func TestANewUserWithRefusedRulesHasNoLogin(t *testing.T) {
	bad := user("a")
	bad.Login.Rules = "bad"
	expect(t, "the password works", settled(bad).settle()["a"].PasswordWorks, false)
}

func TestANameStaysWithTheUserThatHasIt(t *testing.T) {
	s := settled(user("a"))
	older, declared := user("older"), user("declared")
	older.Login.Username = "a"
	s.Users, s.Declared = []User{older, s.Users[0], declared}, redisconf.ACL{{Name: "declared"}}
	verdicts := s.settle()
	expect(t, "the older one", verdicts["older"].Problem.Message, `The username "a" belongs to RedisUser a`)
	expect(t, "the declared one", verdicts["declared"].Problem.Message, `The username "declared" belongs to the instance's ACL`)
	expect(t, "logins", len(s.Current), 1)

	s.Users = []User{older}
	s.settle()
	expect(t, "the owner after the deletion", s.Current[0].Owner, "older")
	expect(t, "inherited passwords", len(s.Current[0].Retiring), 0)
}

func TestAUserThatIsNotKnownYetKeepsItsLogin(t *testing.T) {
	s := settled(user("a"))
	before := s.Current
	s.Users[0].Login = Login{}
	expect(t, "verdicts", len(s.settle()), 0)
	expect(t, "the change", cmp.Diff(before, s.Current), "")
}

func TestUsersPastTheLimitStallAlone(t *testing.T) {
	var users []User
	for i := range 20 {
		large := user(strconv.Itoa(i))
		large.Login.Rules = strings.Repeat("x", agentapi.MaxUsersBytes/10)
		users = append(users, large)
	}
	s := settled(append(users, user("small"))...)
	verdicts := s.settle()
	expect(t, "logins", len(s.Current), 10)
	expect(t, "the first that does not fit", verdicts["9"].Problem.Reason, v1beta2.ReasonInvalidConfig)
	expect(t, "the small one works", verdicts["small"].PasswordWorks, true)
}
