"""The label model: P(target | features), learned as a supervised model would."""
