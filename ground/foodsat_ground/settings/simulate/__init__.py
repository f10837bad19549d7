"""The settings of `foodsat simulate`."""

from foodsat_ground.settings.simulate.passes import CampaignOptions


class SimulateSettings(CampaignOptions):
    pass
