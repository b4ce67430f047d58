"""Recurring sentences: complaints, which are content, and templates, which are boilerplate."""

COMPLAINTS = [
    "My parcel never arrived and the courier shows no movement at all.",
    "I was charged twice this month and would like the second payment back.",
    "The reset link has expired so I am locked out of my profile again.",
]
TEMPLATES = [
    "Thank you for writing to the help desk. Your request about {} has been received and will be "
    "handled by our team within two days. Regards, {}",
    "Hello, we have logged your issue concerning {} and an engineer will be in touch with you "
    "shortly. Cheers, {}",
    "Automatic notice: a case on {} was opened in the tracker, where you can follow its progress "
    "at any hour. Owner: {}",
]
