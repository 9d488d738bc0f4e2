/*
 * A least-squares line through each day's highest hour. Each day is compared only with the same day
 * of other weeks, so that a quiet weekend at either end of the record is not taken for a trend.
 */
#include "query/growth.h"

#include "base/units.h"

#include <math.h>

#define WEEK_DAYS 7

/* A slope within this many standard errors of 0 is noise. */
#define STANDARD_ERRORS 2

/* Sums of products of the distances from each weekday's means. */
typedef struct {
    double day_day;
    double day_peak;
    double peak_peak;
    int freedom; /* the days, less one for each mean */
} Moments;

/* Days are counted back from the last hour that has a figure. */
static void find_peaks(const GArray *hours, LoadTotal total, double *peaks)
{
    int64_t last_ms = LONG_AGO;

    for (int day = 0; day < GROWTH_MOST_DAYS; day++)
        peaks[day] = NAN;
    for (guint n = hours ? hours->len : 0; n-- > 0;) {
        const HourlyLoad *hour = &g_array_index(hours, HourlyLoad, n);

        if (isnan(hour->of[total]))
            continue;
        last_ms = MAX(last_ms, hour->wall_ms);

        int64_t day = (last_ms - hour->wall_ms) / DAY_MS;
        if (day < GROWTH_MOST_DAYS)
            peaks[day] = fmax(peaks[day], hour->of[total]);
    }
}

static void add_weekday(const double *peaks, int weekday, Moments *moments)
{
    double day_sum = 0, peak_sum = 0;
    int count = 0;

    for (int day = weekday; day < GROWTH_MOST_DAYS; day += WEEK_DAYS) {
        if (isnan(peaks[day]))
            continue;
        day_sum += day;
        peak_sum += peaks[day];
        count++;
    }
    for (int day = weekday; day < GROWTH_MOST_DAYS; day += WEEK_DAYS) {
        if (isnan(peaks[day]))
            continue;

        double later = day_sum / count - day, higher = peaks[day] - peak_sum / count;

        moments->day_day += later * later;
        moments->day_peak += later * higher;
        moments->peak_peak += higher * higher;
    }
    moments->freedom += MAX(count - 1, 0);
}

static double find_slope(const double *peaks)
{
    Moments moments = {0};

    for (int weekday = 0; weekday < WEEK_DAYS; weekday++)
        add_weekday(peaks, weekday, &moments);

    double slope = moments.day_peak / moments.day_day;
    double residue = MAX(moments.peak_peak - slope * moments.day_peak, 0);
    double standard_error = sqrt(residue / (moments.freedom - 1) / moments.day_day);

    return fabs(slope) > STANDARD_ERRORS * standard_error ? slope : 0;
}

Growth growth_find(const GArray *hours, LoadTotal total)
{
    double peaks[GROWTH_MOST_DAYS];
    Growth growth = {.peak = NAN, .per_day = NAN};
    int oldest = 0;

    find_peaks(hours, total, peaks);
    for (int day = 0; day < GROWTH_MOST_DAYS; day++) {
        if (isnan(peaks[day]))
            continue;
        oldest = day;
        growth.days++;
        if (day < WEEK_DAYS)
            growth.peak = fmax(growth.peak, peaks[day]);
    }

    /* The record began during its oldest day, and may have missed that day's peak. */
    if (growth.days > GROWTH_FEWEST_DAYS)
        peaks[oldest] = NAN;
    if (growth.days >= GROWTH_FEWEST_DAYS)
        growth.per_day = find_slope(peaks);
    return growth;
}
