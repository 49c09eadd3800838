package feature

import "testing"

func TestAnAbsenceIsSaidInWordsAndKeepsTheNameThatUsersType(t *testing.T) {
	for feature, want := range map[Feature]string{
		BackendCookie: "the gateway cannot safely set a cookie for one backend (backend-cookie)",
		UDPRoute:      "the gateway or its CRDs lack UDPRoute",
	} {
		if got := feature.Absence(); got != want {
			t.Errorf("%s: got %q, want %q", feature, got, want)
		}
	}
}
