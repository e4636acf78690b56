from conformance.subjects.classify import ClassifierSubject

SUBJECTS = [
    ClassifierSubject("classifier_paper", preset="paper", cues=["shape180"], n_estimators=10, fern_bits=6),
]
