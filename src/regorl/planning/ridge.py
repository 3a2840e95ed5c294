"""Ridge regression whose penalty is chosen by generalised cross-validation (Golub, Heath and Wahba 1979)."""

import numpy as np

from regorl.support.arrays import Floats

PENALTIES = np.geomspace(1e-5, 10, 13)[:, None]  # for each row
HINGE_SCALE = 3  # hinges are shrunk more than the standardised linear features


class Ridge:
    """Many fits on the same features [features, n]: the constant 1 first, and `hinges` of them last."""

    def __init__(self, features: Floats, hinges: int) -> None:
        self._means = features.mean(axis=1)
        centred = features - self._means[:, None]
        scales = np.sqrt(np.vecdot(centred, centred) / centred.shape[1])
        self._scales = np.where(scales > 1e-9 * np.abs(self._means), scales, np.inf)
        self._scales[len(scales) - hinges :] = HINGE_SCALE
        self._standard = standard = centred / self._scales[:, None]
        spectrum, self._axes = np.linalg.eigh(standard @ standard.T)
        self._spectrum = spectrum.clip(0)

    def fit(self, targets: Floats) -> Floats:
        """[targets, features] The weights, under the one penalty that minimises RSS / (n − 1.4·df)².

        The factor 1.4 guards against too small a penalty (Kim and Gu 2004).
        """
        n, means, spectrum = targets.shape[1], targets.mean(axis=1), self._spectrum
        centred, penalties = targets - means[:, None], n * PENALTIES
        products = centred @ self._standard.T @ self._axes
        explained = np.square(products).sum(axis=0) * (spectrum + 2 * penalties) / (spectrum + penalties) ** 2
        freedom = n - 1 - 1.4 * (spectrum / (spectrum + penalties)).sum(axis=1)
        best = ((np.square(centred).sum() - explained.sum(axis=1)) / freedom.clip(1) ** 2).argmin()
        weights = products / (spectrum + penalties[best]) @ self._axes.T / self._scales
        weights[:, 0] += means - weights @ self._means
        return weights
