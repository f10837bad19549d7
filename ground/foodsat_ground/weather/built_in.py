"""The default weather for passes on an orbit. docs/methods/weather-model.md has its source and command."""

from foodsat_ground.weather.model import Scale, Weather

_SHARE_BY_LENGTH_STEPS = {
    1.0: 0.014208,
    1.41421: 0.0454889,
    2.0: 0.00348489,
    2.82843: 0.0391938,
    4.0: 0.0294205,
    5.65685: 0.0465054,
    11.3137: 0.0771154,
    16.0: 0.0228709,
    22.6274: 0.026386,
    32.0: 0.148033,
    90.5097: 0.200127,
    128.0: 0.0984699,
    256.0: 0.2483,
}

BUILT_IN_WEATHER = Weather(
    cloud_at_start=0.256792,
    cloud_after_clear=0.0354243,
    cloud_after_cloud=0.897486,
    step_km=4.8756,
    scales=tuple(Scale(length_steps=length, share=share) for length, share in _SHARE_BY_LENGTH_STEPS.items()),
    cloudy_from=64,
)
