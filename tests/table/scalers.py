from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from tests.table.entry import Entry

ENTRIES = [
    Entry(model, ("transform", "inverse_transform"))
    for model in (StandardScaler(), MinMaxScaler(), MaxAbsScaler())
]
