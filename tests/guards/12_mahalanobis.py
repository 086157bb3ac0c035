# %% after faces
for column, numbers in enumerate(nearest.values()):
    assert (faces[numbers, column] * face[column] > 0).all()
assert len({frozenset(numbers) for numbers in nearest.values()}) == 3

# %% after c014
assert knn_error(by_hand) < 0.5 and knn_error(np.eye(2)) > 25

# %% after c020
assert before < 0.65 and after > 0.95

# %% after c024
assert pull_and_push(learned["LMNN"], targets) < pull_and_push(np.eye(2), targets)

# %% after c030
errors = {method: knn_error(metric) for method, metric in learned.items()}
assert max(errors["NCA"], errors["ITML"]) < 2 < errors["LMNN"] < knn_error(np.eye(2)) / 2
across = (Z[:, 0] - Z[:, 1]) / np.sqrt(2)
assert (np.abs(across[targets] - across[:, None]) > 0.3).any()

# %% after c038
assert (here < 45).all(axis=None)

# %% after c040
gain = nine.loc["Euclidean"] - nine.drop("Euclidean")
assert gain["SVM"].max() < 0
assert 0 < gain.loc["ITML", "k-NN"] < 0.5 and gain["k-NN"].idxmin() == "NCA"
assert (nine["SVM"] < nine["k-NN"]).all()
