"""What a schema does not say of a type: whether it holds data, which fields guard it, and which leak."""

import re

from trueup import sdk

FREE_OF_DATA = frozenset(
    {
        "aws_appautoscaling_policy",
        "aws_cloudwatch_composite_alarm",
        "aws_cloudwatch_event_rule",
        "aws_cloudwatch_event_target",
        "aws_cloudwatch_log_metric_filter",
        "aws_cloudwatch_metric_alarm",
        "aws_ec2_managed_prefix_list",
        "aws_egress_only_internet_gateway",
        "aws_iam_group",
        "aws_iam_group_policy_attachment",
        "aws_lambda_alias",
        "aws_lambda_permission",
        "aws_lb_listener",
        "aws_lb_listener_rule",
        "aws_lb_target_group",
        "aws_lb_target_group_attachment",
        "aws_nat_gateway",
        "aws_network_acl_rule",
        "aws_route53_health_check",
        "aws_route53_record",
        "aws_vpc_endpoint",
        "azurerm_dns_a_record",
        "azurerm_dns_cname_record",
        "azurerm_dns_txt_record",
        "azurerm_monitor_metric_alert",
        "azurerm_network_security_rule",
        "azurerm_role_assignment",
        "azurerm_route",
        "azurerm_subnet",
        "google_compute_firewall",
        "google_compute_health_check",
        "google_compute_route",
        "google_compute_router",
        "google_compute_router_nat",
        "google_compute_subnetwork",
        "google_dns_record_set",
        "google_monitoring_alert_policy",
        "google_project_iam_member",
        "google_service_account_iam_member",
    }
)
"""Their manifest says all that there is to them. The deletion of any other type is held."""

LOCAL_FILES = {
    "aws_connect_contact_flow": "filename",
    "aws_connect_contact_flow_module": "filename",
    "aws_gamelift_script": "zip_file",
    "aws_lambda_function": "filename",
    "aws_lambda_layer_version": "filename",
    "aws_s3_bucket_object": "source",
    "aws_s3_object": "source",
    "azurerm_function_app_flex_consumption": "zip_deploy_file",
    "azurerm_linux_function_app": "zip_deploy_file",
    "azurerm_linux_web_app": "zip_deploy_file",
    "azurerm_linux_web_app_slot": "zip_deploy_file",
    "azurerm_storage_blob": "source",
    "azurerm_windows_function_app": "zip_deploy_file",
    "azurerm_windows_web_app": "zip_deploy_file",
    "azurerm_windows_web_app_slot": "zip_deploy_file",
    "google_storage_bucket_object": "source",
}
"""These would upload a file of the agent's machine, such as a secret, and are refused."""

SECRET_OUTPUTS = {
    "aws_media_package_channel": ("hls_ingest.ingest_endpoints.password",),
    "aws_ssm_activation": ("activation_code",),
    "azurerm_app_configuration": tuple(
        f"{rank}_{use}_key.{part}"
        for rank in ("primary", "secondary")
        for use in ("read", "write")
        for part in ("connection_string", "secret")
    ),
    "azurerm_data_factory_integration_runtime_self_hosted": (
        "primary_authorization_key",
        "secondary_authorization_key",
    ),
    "azurerm_function_app": ("site_credential.password",),
    "azurerm_function_app_slot": ("site_credential.password",),
    "google_compute_interconnect_attachment": ("pairing_key",),
    "google_eventarc_channel": ("activation_token",),
    "google_identity_platform_config": ("sign_in.hash_config.signer_key",),
}
"""Credentials that the cloud makes, and that neither the plugin's schema nor Upbound marks as sensitive."""

_STICKY = re.compile(r"protect|retention|retain|encrypt|kms|public|backup|versioning|snapshot|skip_destroy")
_PROTECTS = re.compile(
    r"(?i)(enable)?(deletion|delete|termination)Protection(Enabled)?|disableApiTermination"
)
_ABANDONS = ("skipDestroy", "retainOnDelete")


def holds_data(type_: str) -> bool:
    return type_ not in FREE_OF_DATA


def is_sticky(attribute: str) -> bool:
    """Whether going back to the plugin's default could destroy or expose data."""
    return bool(_STICKY.search(attribute))


def protection(values: sdk.Values) -> str | None:
    """With `skipDestroy` and its like the plugin would report a deletion, and leave the resource."""
    for name, value in values.items():
        if value is True and (_PROTECTS.fullmatch(name) or name in _ABANDONS):
            return f"{name} is on; restore the manifest, set it to false, let that apply, and remove it again"
    if (policy := values.get("deletionPolicy")) in ("PREVENT", "ABANDON"):
        return (
            f"forProvider.deletionPolicy is {policy}; restore the manifest, change that, and remove it again"
        )
    return None
