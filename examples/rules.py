"""Declare what the data cannot prove, and get no row that breaks it. Needs the `demo` extra."""

from sdv.sampling import Condition

from sdv_prro import ForbiddenCombinations, IfThen, OneToOne, PRROMetadata, PRROSynthesizer, RuleReport
from sdv_prro.demo import load_adult

columns = ['age', 'education', 'education-num', 'relationship', 'sex', 'income']
data = {'adult': load_adult()[columns].sample(2000, random_state=0)}
metadata = PRROMetadata.detect_from_dataframes(data, target='income')
rules = [
    IfThen(when={'education': ['Doctorate', 'Prof-school']}, then={'age': {'>=': 25}}),
    OneToOne(['education', 'education-num']),
    ForbiddenCombinations(['sex', 'relationship'], [('Female', 'Husband'), ('Male', 'Wife')]),
]

for title, declared in [('Without the rules', []), ('With the rules', rules)]:
    synthesizer = PRROSynthesizer(metadata, random_state=0, verbose=False)
    synthesizer.add_constraints(declared)
    synthesizer.fit(data)
    report = RuleReport()
    report.generate(data, synthesizer.sample(20_000), metadata, rules, verbose=False)
    print(f'\n{title}:')
    print(report.get_details()[['Rule', 'Synthetic Violations']].to_string(index=False))

print('\nThe rules also hold under a condition:')
print(synthesizer.sample_from_conditions([Condition({'education-num': 16}, num_rows=5)])['adult'])
