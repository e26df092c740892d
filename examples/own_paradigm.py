"""Declare a custom experiment, simulate it, and plot a display, its saliency map and the gains."""

import egs_ppl as egs

target = {"color": "blue", "shape": "diamond"}
paradigm = egs.Paradigm(
    "a blue diamond among orange diamonds and blue circles; it is absent on half the trials",
    [
        egs.display(
            size,
            target,
            {"color": "orange", "shape": "diamond"},
            {"color": "blue", "shape": "circle"},
            target_present=present,
        )
        for size in (6, 12, 18)
        for present in (True, False)
    ],
)

trials = egs.simulate(paradigm, participants=10, trials=600, seed=0, change_probability=0.2)
print("Simulated mean RT of correct trials, in ms")
print(trials[trials["correct"]].pivot_table("rt", "set_size", "target_present").round())

recording = egs.record(paradigm, trials=60, change_probability=0.2)
egs.plot_recording(recording).savefig("own_paradigm.png", dpi=150)
