//! Shows `object_store` each passing failure in a form that it retries. Its retry loop is the only one.
//!
//! By itself it gives up on a reply that breaks off, on a write that times out and on `400 RequestTimeout`. Worse, it
//! takes most errors inside a `200 OK` for success: a copy for done, a listing for empty.

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use reqwest::{Method, StatusCode};

/// Codes that come with `400 Bad Request`, though the same request may well succeed.
const PASSING_CODES: [&str; 3] = ["RequestTimeout", "Throttling", "ThrottlingException"];

#[derive(Debug)]
pub struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Transport(ReqwestConnector::default().connect(options)?)))
    }
}

#[derive(Debug)]
struct Transport(HttpClient);

#[async_trait::async_trait]
impl HttpService for Transport {
    /// Reads each reply whole. Large objects come by ranges, so none is large.
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let reads_object = reads_object(&request);
        let (mut head, body) = self.0.execute(request).await.map_err(repeatable)?.into_parts();
        let body = body.bytes().await.map_err(repeatable)?;
        let is_users_bytes = reads_object && head.status.is_success();
        if !is_users_bytes {
            head.status = true_status(head.status, &String::from_utf8_lossy(&body));
        }
        Ok(HttpResponse::from_parts(head, body.into()))
    }
}

fn reads_object(request: &HttpRequest) -> bool {
    let is_listing = request.uri().query().is_some_and(|query| query.contains("list-type="));
    request.method() == Method::GET && !is_listing
}

/// Each of our requests may arrive twice: see `Object::swap` for the conditional ones.
fn repeatable(error: HttpError) -> HttpError {
    HttpError::new(HttpErrorKind::Request, error)
}

/// The status that a reply's XML stands for. An error for one key of a batch delete fails the batch, which is then
/// sent again.
fn true_status(sent: StatusCode, xml: &str) -> StatusCode {
    let Some(code) = element(xml, "Code") else { return sent };
    match sent {
        StatusCode::OK if code == "AccessDenied" => StatusCode::FORBIDDEN,
        StatusCode::OK => StatusCode::INTERNAL_SERVER_ERROR,
        StatusCode::BAD_REQUEST if PASSING_CODES.contains(&code) => StatusCode::SERVICE_UNAVAILABLE,
        _ => sent,
    }
}

/// The text of the first element of this name. A key cannot pass for one, since its `<` is escaped.
pub fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    let (text, _) = rest.split_once("</")?;
    Some(text)
}
