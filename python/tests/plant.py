"""A simulated water tank with a pump, hour by hour."""

import numpy as np
import pandas as pd


def readings(hours, seed):
    random = np.random.default_rng(seed)
    time = np.arange(hours)
    demand = 50 + 15 * np.sin(2 * np.pi * time / 168) + 6 * np.sin(2 * np.pi * time / 24)
    level, pump = np.full(hours, 4.0), np.ones(hours)
    for hour in time[1:]:
        before = level[hour - 1]
        pump[hour] = before < 2.5 or (pump[hour - 1] and before < 5.5)
        level[hour] = before + (100 * pump[hour] - demand[hour]) / 400

    def noise(size):
        return random.normal(0, size, hours)

    return pd.DataFrame(
        {
            "tank_level": level + noise(0.02),
            "inflow": pump * (104 - level + noise(0.3)),
            "outflow": demand + noise(0.8),
            "tank_pressure": 10 + 9.8 * level + noise(0.3),
            "line_pressure": 60 + 8 * pump - 0.2 * demand + noise(0.3),
            "motor_current": pump * (31 + 0.4 * level + noise(0.15)),
            "chlorine": 1.2 - 0.004 * demand + noise(0.01),
            "pump": pump,
        }
    ).round(3)


def attacked():
    """1,000 hours with a false tank level, an overloaded motor and a rising dose of chlorine."""
    frame = readings(1000, seed=1).assign(attack=0)
    frame.loc[200:249, "tank_level"] -= 0.8
    frame.loc[500:559, "motor_current"] *= 1.15
    frame.loc[780:859, "chlorine"] += np.linspace(0.02, 0.2, 80)
    frame.loc[np.r_[200:250, 500:560, 780:860], "attack"] = 1
    return frame
