"""Learn to find cars and people in simulated street scenes. It needs the extra `images`, and no download.

It writes under results/photographs-example, or under the directory given as its argument.
"""

import sys
from pathlib import Path

from egs_ppl import images
from egs_ppl.images.scenes import CAR, PERSON

directory = Path(sys.argv[1] if len(sys.argv) > 1 else "results/photographs-example")
train = directory / "simulated-train"
test = directory / "simulated-test"
images.write_scenes(train, count=30, seed=0)
images.write_scenes(test, count=6, seed=1)

for name, label in {"car": CAR, "person": PERSON}.items():
    model = images.train(train, label)
    model.save(directory / f"{name}.npz")
    result = images.map_photographs(model, test, directory / f"{name}-maps", labels=test)
    print(f"{name}: AUC {result['auc']:.3f} on new simulated scenes. Maps: {directory / name}-maps")
