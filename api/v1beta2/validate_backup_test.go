package v1beta2_test

import (
	"strings"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

func TestTimetable(t *testing.T) {
	from := time.Date(2027, time.March, 27, 12, 0, 0, 0, time.UTC) // Berlin's clocks go forward that night.
	for _, c := range []struct{ schedule, zone, endpoint, want string }{
		{"0 4 * * *", "", "", "2027-03-28T04:00:00Z"},
		{"0 4 * * *", "Europe/Berlin", "http://store:8333/", "2027-03-28T02:00:00Z"},
		{"30 2 * * *", "Europe/Berlin", "[::1]:9000", "2027-03-29T00:30:00Z"},
		{"@daily", "Asia/Tokyo", "", "2027-03-27T15:00:00Z"},
		{"@every 6h", "", "", "2027-03-27T18:00:00Z"},
		{"0 4 * *", "", "", "expected exactly 5 fields"},
		{" ", "", "", "spec.schedule"},
		{"0 0 30 2 *", "", "", "never comes"},
		{"TZ=UTC", "", "", "use spec.timeZone"},
		{"@daily", "Mars/Olympus", "", "spec.timeZone"},
		{"@daily", "", "https://key:hidden@store", "spec.s3.endpoint"},
		{"@daily", "", "store/bucket", "spec.s3.endpoint"},
		{"@daily", "", "s3://bucket", "spec.s3.endpoint"},
	} {
		spec := v1beta2.RedisBackupScheduleSpec{Schedule: c.schedule, TimeZone: c.zone}
		spec.S3 = v1beta2.S3Location{Bucket: "backups", Endpoint: c.endpoint}
		var got string
		if next, errs := spec.Timetable(); len(errs) > 0 {
			got = errs.ToAggregate().Error()
		} else {
			got = next(from).UTC().Format(time.RFC3339)
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hidden") {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
