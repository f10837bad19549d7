"""Settings for training on real cloudy pictures."""

from pydantic import Field

from foodsat_ground.settings.base import InputPath
from foodsat_ground.settings.clouds import CloudCoding
from foodsat_ground.settings.imagery import Bands, Stretch


class RealCloudOptions(CloudCoding):
    cloud_imagery: InputPath | None = Field(
        None, description="Real cloudy imagery to learn cloud from, beside generated clouds."
    )
    cloud_mask: InputPath | None = Field(
        None, description="Where --cloud-imagery is cloudy. --cloudy-from, --coding and --fill apply to it."
    )
    cloud_bands: Bands | None = Field(None, description="As --bands, for --cloud-imagery.")
    cloud_stretch: Stretch | None = Field(None, description="As --stretch, for --cloud-imagery.")
