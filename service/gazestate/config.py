"""Every option, declared once: its flag, GAZESTATE_* variable and TOML key are made from here."""

import ipaddress
import platform
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PositiveFloat,
    SecretStr,
    ValidationError,
    create_model,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from gazestate_drivers.errors import GazestateError
from gazestate_models.settings import Settings

if TYPE_CHECKING:
    from gazestate_drivers.geometry import ScreenHints

FORMAT_VERSION = 1
ENV_PREFIX = "GAZESTATE_"
# An option's name leaves out the seconds: `hop` sets the engine's `hop_s`.
ENGINE_OPTIONS = {field.removesuffix("_s"): field for field in Settings.model_fields}


def _split_list(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _split_size(value: Any) -> Any:
    parts = value.lower().split("x") if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or len(parts) != 2:
        raise ValueError("give width and height, such as 1920x1080")
    return parts


def _check_origin(origin: str) -> str:
    origin = origin.lower().removesuffix("/")
    if not re.fullmatch(r"null|\*|[a-z][a-z0-9+.-]*://[^/\s*]+", origin):
        raise ValueError("an origin is a scheme and a host, such as https://lab.example:8443")
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin)  # as browsers send it


def _check_light(light: str) -> str:
    if not re.fullmatch(r"auto|off|screen:[1-9][0-9]?", light):
        raise ValueError("give auto, off or screen:N, where the first screen is 1")
    return light


UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Names = Annotated[list[str], BeforeValidator(_split_list)]
Origins = Annotated[
    list[Annotated[str, AfterValidator(_check_origin)]], BeforeValidator(_split_list)
]
Size = Annotated[tuple[PositiveFloat, PositiveFloat], BeforeValidator(_split_size)]


def _option(default: Any, metavar: str | None, text: str, **limits: Any) -> Any:
    return Field(default, title=metavar, description=text, **limits)


class CommonOptions(BaseModel):
    config: UserPath | None = _option(None, "FILE", "A TOML file of these options.")
    white_cd_m2: float = _option(200.0, "CD_M2", "The luminance of a white screen.", gt=0, le=1e4)
    black_cd_m2: float = _option(5.0, "CD_M2", "The room light at a black screen.", gt=0, le=1e4)


class FileOptions(CommonOptions):
    """What it takes to read a recording or a device."""

    screen_px: Size | None = _option(None, "WxH", "The screen's size in pixels.")
    screen_mm: Size | None = _option(None, "WxH", "The screen's size in mm.")
    distance_mm: PositiveFloat | None = _option(None, "MM", "From eyes to screen.")
    columns: str = _option("", "MAP", "Which column of a table is which, as ROLE=COLUMN&...")
    pupil_size: Literal["area", "diameter"] | None = _option(
        None, "area|diameter", "What a pupil size is, where the file does not say."
    )

    def screen(self) -> "ScreenHints":
        from gazestate_drivers.geometry import ScreenHints  # and NumPy, which --help can spare

        return ScreenHints(
            self.screen_px,
            self.screen_mm,
            self.distance_mm,
            self.white_cd_m2,
            self.black_cd_m2,
            self.columns,
            pupil_size=self.pupil_size,
        )


if TYPE_CHECKING:
    _EngineSettings = CommonOptions
else:
    _EngineSettings = create_model(
        "EngineSettings",
        __base__=CommonOptions,
        **{
            name: Annotated[
                Settings.model_fields[field].annotation,
                Settings.model_fields[field],
                Field(title="SCORE" if name == field else "SECONDS"),
            ]
            for name, field in ENGINE_OPTIONS.items()
        },
    )


class EngineOptions(_EngineSettings):
    """The models, and each of the engine's `Settings`."""

    model: Names = _option([], "FILE", "A model file or a pretrained model's name. Repeatable.")
    profile: str | None = _option(None, "NAME", "A personal profile made at /calibrate.")
    data_dir: UserPath = Field(
        default_factory=lambda: platformdirs.user_data_path("gazestate", appauthor=False),
        title="DIR",
        description="Where profiles are kept (the user's data folder).",
    )

    def settings(self, recorded: Mapping[str, Any] | None = None) -> Settings:
        """The engine's settings: the user's, else those that a recording was made with."""
        given = self.model_dump(include=set(ENGINE_OPTIONS), exclude_unset=True)
        with _naming_bad_options():
            return Settings(**{**(recorded or {}), **{ENGINE_OPTIONS[n]: given[n] for n in given}})


class DaemonOptions(CommonOptions):
    host: str = _option(
        "127.0.0.1", "ADDRESS", "Where to listen. Beyond loopback, needs a token.", min_length=1
    )
    port: int = _option(8765, "PORT", "The port; 0 takes a free one.", ge=0, le=65535)
    record: UserPath | None = _option(None, "DIR", "Record everything as XDF in this folder.")
    speed: float = _option(1.0, "N", "Play a file or the simulator N times as fast.", gt=0, le=1e5)
    loop: bool = _option(False, None, "Play a file again when it ends.")
    light: Annotated[str, AfterValidator(_check_light)] = _option(
        "auto", "auto|off|screen:N", "Whether to read this computer's screens for their brightness."
    )
    allow_origin: Origins = _option([], "ORIGIN", "Let pages from here connect. Repeatable.")
    allow_host: Names = _option([], "NAME", "Another name of this machine. Repeatable.")
    token: SecretStr | None = _option(None, "TOKEN", "What clients need. Prefer GAZESTATE_TOKEN.")
    token_file: UserPath | None = _option(None, "FILE", "Read the token from this file.")
    tls_cert: UserPath | None = _option(None, "FILE", "Serve HTTPS with this PEM certificate.")
    tls_key: UserPath | None = _option(None, "FILE", "Its private key, if in a file of its own.")
    log_format: Literal["plain", "json"] = _option("plain", "plain|json", "How to write the log.")
    lsl: bool = _option(False, None, "Also publish the states as an LSL stream.")
    mqtt: str | None = _option(None, "URL", "Also publish to this MQTT broker.")
    mqtt_username: str | None = _option(None, "NAME", "Its password is GAZESTATE_MQTT_PASSWORD.")
    mqtt_ca: UserPath | None = _option(None, "FILE", "Who signed the broker's certificate.")
    station: str = Field(
        default_factory=platform.node,
        title="NAME",
        description="This station's name in MQTT and LSL (the host name).",
    )


GROUPS: dict[str, type[BaseModel]] = {
    "files": FileOptions,
    "settings": _EngineSettings,
    "engine": EngineOptions,
    "daemon": DaemonOptions,
}


class Config(DaemonOptions, EngineOptions, FileOptions, BaseSettings):
    """Each option from the arguments, else its variable, else the TOML file, else its default."""

    model_config = SettingsConfigDict(
        frozen=True,
        allow_inf_nan=False,
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        enable_decoding=False,  # lists are written with commas, not as JSON
    )

    source: str | None = None
    mqtt_password: SecretStr | None = None  # no flag, which other users could read

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        path = (env_settings() | init_settings()).get("config")
        table = _read_file(Path(path).expanduser()) if path else {}
        return init_settings, env_settings, InitSettingsSource(settings_cls, table)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.black_cd_m2 >= self.white_cd_m2:
            raise ValueError("black_cd_m2 must be less than white_cd_m2")
        if self.tls_key and not self.tls_cert:
            raise ValueError("tls_key needs tls_cert")
        if self.token and self.token_file:
            raise ValueError("give token or token_file, not both")
        return self


def load_config(config: Path | None = None, **flags: Any) -> Config:
    """A `Config`, or an error that names the bad option. A flag that is None was not given."""
    flags["config"] = config
    with _naming_bad_options():
        return Config(**{name: value for name, value in flags.items() if value is not None})


def _read_file(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise GazestateError(f"Cannot read the configuration {path}: {error.strerror}.") from None
    except ValueError as error:
        raise GazestateError(f"{path} is not TOML in UTF-8: {error}.") from None
    except RecursionError:
        raise GazestateError(
            f"{path} nests its brackets too deeply. No option needs two."
        ) from None
    version = table.pop("version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise GazestateError(
            f"{path} has version {version!r}, and this gazestate reads version {FORMAT_VERSION}. "
            "Upgrade gazestate."
        )
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if unknown := values.keys() - (Config.model_fields.keys() - {"config"}):
        raise GazestateError(
            f"{path} sets {min(unknown)!r}, which is no option. "
            "Keys stand at the top level, named as the flags of `gazestate serve --help`."
        )
    return values


@contextmanager
def _naming_bad_options() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]  # never shown with its value, which may be a secret
        cause = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            raise GazestateError(f"The options disagree: {cause}.") from None
        name = str(first["loc"][0]).removesuffix("_s")
        raise GazestateError(
            f"Bad value for {name}: {cause}.\nCorrect --{name.replace('_', '-')}, "
            f"{ENV_PREFIX}{name.upper()} or the configuration file."
        ) from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
