"""The settings of `foodsat simulate`."""

from foodsat_ground.settings.campaign import CampaignOptions


class SimulateSettings(CampaignOptions):
    pass
