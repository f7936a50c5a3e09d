"""Fit the Adult census table, sample it, and ask how well the sample trains models."""

from sdv.sampling import Condition

from sdv_prro import PRROMetadata, PRROSynthesizer, UtilityReport, split_table
from sdv_prro.demo import load_adult

train, _, validation = split_table(load_adult(), 'income', random_state=0)
data = {'adult': train}
metadata = PRROMetadata.detect_from_dataframes(data, target='income')

synthesizer = PRROSynthesizer(metadata, optimize_for='utility', random_state=0)
synthesizer.fit(data)
print(synthesizer.get_utility_settings())
print(synthesizer.sample_from_conditions([Condition({'age': 30, 'income': '>50K'}, num_rows=3)])['adult'])

report = UtilityReport(target='income', models='fast')
report.generate(data, synthesizer.sample(20_000), metadata, validation_data={'adult': validation})
print(report.get_verdict())
