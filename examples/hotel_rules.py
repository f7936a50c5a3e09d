"""From suggested rules to a report, on simulated hotel bookings. Writes `hotel_rules.html`."""

import numpy as np
import pandas as pd

from sdv_prro import PRROMetadata, PRROSynthesizer, RuleReport, suggest_rules


def simulate_bookings(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    arrival = pd.Timestamp('2023-01-01') + pd.to_timedelta(rng.integers(730, size=rows), unit='D')
    lead_time, nights = rng.geometric(1 / 60, rows), rng.integers(1, 15, rows)
    is_canceled = rng.random(rows) < 0.15 + 0.5 * lead_time / (lead_time + 100)
    rate = rng.lognormal(4.6, 0.3, rows).round(2)
    days_to_status = np.where(is_canceled, -rng.integers(lead_time + 1), rng.integers(nights + 1))
    return pd.DataFrame(
        {
            'arrival_year': arrival.year,
            'arrival_month': arrival.month_name(),
            'arrival_day': arrival.day,
            'lead_time': lead_time,
            'nights': nights,
            'rate': rate,
            'total': (nights * rate).round(2),
            'status_date': arrival + pd.to_timedelta(days_to_status, unit='D'),
            'is_canceled': is_canceled.astype(int),
        }
    )


data = {'bookings': simulate_bookings(3000, np.random.default_rng(0))}
metadata = PRROMetadata.detect_from_dataframes(data, target='is_canceled')

# Suggestions are only candidates. With real data, keep those that the business confirms.
rules = suggest_rules(data, metadata)
for rule in rules:
    print(f'{rule}  ({rule.exceptions} exceptions in {rule.support:,} rows)')
metadata.add_constraints(rules)

# The status date is known only once the booking ends, so the target must not be predicted from it.
synthesizer = PRROSynthesizer(metadata, exclude_features=['status_date'], random_state=0, verbose=False)
synthesizer.fit(data)

report = RuleReport()
report.generate(data, synthesizer.sample(20_000), metadata, verbose=False)
print(report.get_details()[['Rule', 'Real Violations', 'Synthetic Violations']].to_string(index=False))
report.save_html('hotel_rules.html')
