"""What `foodsat export` takes."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from foodsat_ground.settings import Applies, Settings, as_list, rules, split_commas

OWN_NETWORK_SETTINGS = (
    "need_output",
    "cloud_output",
    "input_range",
    "input_mean",
    "input_std",
    "pixel_size_m",
)


def _numbers(value: Any) -> Any:
    return value if value is None else as_list(split_commas(value))


def _low_and_high(value: Any) -> Any:
    if value is not None and len(_numbers(value)) != 2:
        raise ValueError(f"{value} is not a range. Give LOW,HIGH, such as 0,1.")
    return _numbers(value)


class ExportSettings(Settings):
    APPLIES = rules(
        Applies(
            "max_need_error max_cloud_error", "on a run, which has float outputs", lambda from_run: from_run
        ),
        Applies(
            " ".join(OWN_NETWORK_SETTINGS),
            "on a .tflite file, since a run knows its own",
            lambda from_run: not from_run,
        ),
    )

    max_need_error: float = Field(
        0.03, gt=0, description="Fail if int8 need is further than this from float need (root mean square)."
    )
    max_cloud_error: float = Field(0.05, gt=0, description="The same for the probability of cloud.")
    require_bin: bool = Field(
        False, description="Fail if libfoodsat cannot take the network, rather than leave it to LiteRT."
    )
    replace: bool = Field(False, description="Remove the bundle's plans if they were made for another model.")
    need_output: int | None = Field(
        None, ge=0, description="For a .tflite: the output, counted from 0, that is need, from 0 to 1."
    )
    cloud_output: int | None = Field(
        None, ge=0, description="For a .tflite: the output that is the probability of cloud, or its logit."
    )
    input_range: Annotated[tuple[float, float] | None, BeforeValidator(_low_and_high)] = Field(
        None, description="For a .tflite: the inputs that pixels 0 and 255 became in training, such as -1,1."
    )
    input_mean: Annotated[tuple[float, ...] | None, BeforeValidator(_numbers)] = Field(
        None,
        description="For a .tflite that takes (pixel − mean) / std: the mean of each band. Where no mean or "
        "std is above 1, they are those of pixel / 255.",
    )
    input_std: Annotated[tuple[PositiveFloat, ...] | None, BeforeValidator(_numbers)] = Field(
        None, description="The standard deviation of each band, to go with --input-mean."
    )
    pixel_size_m: float | None = Field(
        None,
        gt=0,
        description="For a .tflite: the pixel size that it was trained on, to resample imagery to.",
    )

    @model_validator(mode="after")
    def _one_preprocessing(self) -> "ExportSettings":
        if bool(self.input_mean) != bool(self.input_std):
            raise ValueError("`input_mean` and `input_std` go together. Give both.")
        if self.input_mean and self.input_range:
            raise ValueError("`input_range` and `input_mean` both say what a pixel becomes. Give only one.")
        return self
