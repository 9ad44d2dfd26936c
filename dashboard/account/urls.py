from django.contrib.auth.views import LoginView, LogoutView, PasswordChangeView
from django.urls import path

from dashboard.account.views import account, in_browser, revoke_token

_login = LoginView.as_view(template_name="account/login.html")
_password = PasswordChangeView.as_view(template_name="account/password.html", success_url="/account?changed")

urlpatterns = [
    path("account", in_browser(account), name="account"),
    path("account/tokens/<int:token_id>/revoke", in_browser(revoke_token), name="revoke-token"),
    path("account/login", in_browser(_login, passwords=True), name="login"),
    path("account/logout", in_browser(LogoutView.as_view(), passwords=True), name="logout"),
    path("account/password", in_browser(_password, passwords=True), name="password"),
]
