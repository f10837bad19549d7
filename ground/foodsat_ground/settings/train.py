"""Settings of `foodsat train`."""

from pydantic import Field, model_validator

from foodsat_ground.settings.base import InputPath
from foodsat_ground.settings.examples import ExampleOptions
from foodsat_ground.settings.landcover import LandcoverOptions

FOR_BOTH = {"seed", "epochs", "learning_rate"}


class SurveyOptions(ExampleOptions):
    cloud_imagery: InputPath | None = Field(
        None, description="Real cloudy imagery to learn cloud from, beside generated clouds."
    )
    cloud_mask: InputPath | None = Field(None, description="Where --cloud-imagery is cloudy.")
    insist: bool = Field(False, description="Keep a network that does not beat the mean on held-out places.")


class TrainSettings(LandcoverOptions, SurveyOptions):
    def _changed(self, options: type[LandcoverOptions | SurveyOptions]) -> list[str]:
        fields = options.model_fields.items()
        return [
            name for name, field in fields if name not in FOR_BOTH and getattr(self, name) != field.default
        ]

    @model_validator(mode="after")
    def _one_job(self) -> "TrainSettings":
        if self.landcover:
            if stray := self._changed(SurveyOptions):
                raise ValueError(f"`{stray[0]}` is for training on a survey. Leave it out, or `landcover`.")
            return self
        if not (self.imagery and self.survey):
            raise ValueError(
                "Training needs both `imagery` and `survey`, or `landcover`. Add what is missing."
            )
        if stray := self._changed(LandcoverOptions):
            raise ValueError(f"`{stray[0]}` applies only with `landcover`. Leave it out.")
        if bool(self.cloud_imagery) != bool(self.cloud_mask):
            raise ValueError("`cloud_imagery` and `cloud_mask` go together. Give both, or neither.")
        if self.lit_from is not None and not self.night:
            raise ValueError("`lit_from` applies only with `night`. Leave it out.")
        return self
